"""Tables, figures and pages, built from committed aggregates alone."""

"""Tables, figures and pages, made from committed aggregates. Nothing here imports torch."""

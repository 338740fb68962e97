"""What the commands do, as functions. The package itself offers the public ones."""

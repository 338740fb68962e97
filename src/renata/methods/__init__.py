"""One file per method, each behind `renata.training.method.Method`."""

"""What drives the DVC pipeline: checks before a run, and the runner behind ./run."""

"""Runs, their sweeps over settings and seeds, and the models that they save."""

"""Debiasing methods for subpopulations that are missing from the training data."""

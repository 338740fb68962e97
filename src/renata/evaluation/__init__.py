"""Metrics, intervals, selection and verdicts."""

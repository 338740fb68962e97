"""The baseline on batches that hold equally many rows of every cell that training holds."""

from renata.training.method import Method


class Balanced(Method):
    description = "plain training on batches with equally many rows of each cell that it has"
    sampling = "cells"
    takes_estimator = True

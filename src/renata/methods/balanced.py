"""The baseline on batches that hold equally many rows of every (label, group) cell."""

from renata.training.method import Method


class Balanced(Method):
    needs_every_cell = True
    sampling = "cells"

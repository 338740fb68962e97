"""The baseline with the excluded cells put back: a bound on what a method could recover."""

from renata.training.method import Method


class Ceiling(Method):
    sees_excluded = True

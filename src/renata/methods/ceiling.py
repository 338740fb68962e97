"""The baseline with the excluded cells put back: a bound on what a method could recover."""

from renata.training.method import Method


class Ceiling(Method):
    description = "plain training with the excluded cell put back: a bound, not a method"
    sees_excluded = True
    takes_estimator = True

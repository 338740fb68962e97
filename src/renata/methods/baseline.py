"""Plain training: min L(F(X), Y). On augmented data this is the paper's IA."""

from renata.training.method import Method


class Baseline(Method):
    description = "plain training"
    takes_estimator = True

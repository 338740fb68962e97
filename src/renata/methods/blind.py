"""The baseline without the protected attribute's columns among its inputs."""

from renata.training.method import Method


class Blind(Method):
    description = "plain training without the protected column"
    kinds = ("table",)
    sees_protected_columns = False
    takes_estimator = True

"""The baseline without the protected attribute's columns among its inputs."""

from renata.training.method import Method


class Blind(Method):
    kinds = ("table",)
    sees_protected_columns = False

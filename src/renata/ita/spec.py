"""The `ita` section of params.yaml, and the names that it shares with the command line."""

from typing import Literal, Self

from pydantic import model_validator

from renata.spec import Spec

PictureKind = Literal["face", "fundus", "patch"]
Alignment = Literal["fairface", "celeba"]


class Comparison(Spec):
    """An outside label to check ITA against, and its two values that should differ in tone."""

    column: str
    light: str
    dark: str

    @model_validator(mode="after")
    def _values_differ(self) -> Self:
        if self.light == self.dark:
            raise ValueError(f"light and dark are both '{self.dark}': name two different values")
        return self


class Ita(Spec):
    kind: PictureKind
    # Where eyes and mouth lie in faces that have no landmarks. Unset, the images are asked.
    alignment: Alignment | None = None
    compare: Comparison | None = None

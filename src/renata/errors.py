"""The one error that users see without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

NO_MEMORY = "this machine ran out of memory. Free some, and run this again."


class InputError(ValueError):
    """Something the user can fix. The message names the place and the fix."""


class Faults(list[str]):
    """Gathers what is wrong with an input, so that one error can list it all."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.append(str(error))

    def refuse(self) -> None:
        if self:
            raise InputError("\n".join(dict.fromkeys(self)))


def nearest(word: str, valid: Iterable[str]) -> str:
    """The valid word that a misspelt one most resembles, or "" if there are none."""
    return next(iter(difflib.get_close_matches(word, list(valid), n=1, cutoff=0)), "")

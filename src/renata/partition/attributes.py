"""From a column to label or group codes."""

from dataclasses import dataclass
from functools import reduce
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from renata.errors import InputError, nearest
from renata.spec import Spec

MISSING = -1
MAX_GROUPS = 200
_NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "?"}  # in a label or a number, not in a group
_TRUTH = {"1": "1", "1.0": "1", "yes": "1", "true": "1"} | {
    "0": "0", "0.0": "0", "no": "0", "false": "0",
}  # fmt: skip


class Attribute(Spec):
    """A column, or ITA, and at most one rule that turns it into classes."""

    column: str | None = None
    ita: Literal["cielab", "lab8"] | None = None
    values: list[str] | None = Field(None, min_length=2)  # the classes to keep, in order
    positive: list[str] | None = Field(None, min_length=1)  # these against all others
    cutoff: float | None = None  # below it against at or above it
    quantile: float | None = Field(None, gt=0, lt=1)
    names: list[str] | None = Field(None, min_length=2, max_length=2)  # negative or below first

    @model_validator(mode="after")
    def _has_one_source_and_rule(self) -> Self:
        if (self.column is None) == (self.ita is None):
            raise ValueError("give either `column` or `ita`")
        rules = (self.values, self.positive, self.cutoff, self.quantile)
        if sum(rule is not None for rule in rules) > 1:
            raise ValueError("give only one of `values`, `positive`, `cutoff` and `quantile`")
        if self.ita and not self.is_cut:
            raise ValueError("`ita` needs a `cutoff` or a `quantile`")
        if self.names and not (self.is_cut or self.positive):
            raise ValueError("`names` goes with `positive`, `cutoff` or `quantile`")
        if self.names and key(self.names[0]) == key(self.names[1]):
            raise ValueError("the two `names` must differ")
        return self

    @property
    def source(self) -> str:
        return self.column or f"ita_{self.ita}"

    @property
    def is_cut(self) -> bool:
        return self.cutoff is not None or self.quantile is not None


@dataclass(frozen=True)
class Classes:
    """One code per row, which indexes `names` or is MISSING."""

    codes: np.ndarray
    names: list[str]
    cutoff: float | None = None

    def code_of(self, name: str, where: str) -> int:
        for normal in (key, _truth_key):
            matches = [i for i, known in enumerate(self.names) if normal(known) == normal(name)]
            if matches:
                return matches[0]
        raise InputError(f"{where}: '{name}' is not one of {_listed(self.names)}")


def key(value: object) -> str:
    """What decides whether two spellings are one value: neither case nor stray spaces do."""
    return _text(value).casefold()


def find_column(rows: pd.DataFrame, name: str) -> pd.Series:
    for column in rows.columns:
        if key(column) == key(name):
            return rows[column]
    hint = nearest(name, map(str, rows.columns))
    raise InputError(f"there is no column '{name}': did you mean '{hint}'?")


def label_classes(rows: pd.DataFrame, attribute: Attribute) -> Classes:
    """Binary labels. With no rule, the column must say 0/1, yes/no or true/false."""
    column = find_column(rows, attribute.source)
    named = set(map(key, attribute.positive or attribute.values or ()))
    column = column.mask(column.isin(_spellings(column, _NO_VALUE - named)))
    if attribute.positive or attribute.is_cut or len(attribute.values or ()) == 2:
        return group_classes(column.to_frame(), attribute)
    found = _distinct(column)
    if attribute.values or not all(key(name) in _TRUTH for name in found.names):
        raise InputError(
            f"the label column '{column.name}' holds {_listed(found.names)}. "
            "Name the values that count as positive with `positive`, or give a `cutoff`."
        )
    return _recoded(found, [int(_truth_key(name)) for name in found.names], ["no", "yes"])


def group_classes(rows: pd.DataFrame, attribute: Attribute) -> Classes:
    column = find_column(rows, attribute.source)
    if attribute.is_cut:
        return _cut(column, attribute)
    found, where = _distinct(column), f"column '{column.name}'"
    if attribute.positive:
        for name in attribute.positive:
            found.code_of(name, where)
        positive = set(map(_truth_key, attribute.positive))
        codes = [int(_truth_key(name) in positive) for name in found.names]
        chosen = " or ".join(attribute.positive)
        return _recoded(found, codes, attribute.names or [f"not {chosen}", chosen])
    if attribute.values:
        kept = {found.code_of(name, where): i for i, name in enumerate(attribute.values)}
        codes = [kept.get(code, MISSING) for code in range(len(found.names))]
        return _recoded(found, codes, attribute.values)
    return _within_limit(found, where)


def intersection(parts: list[Classes]) -> Classes:
    """The combinations that occur, named like "female & older"."""
    return reduce(_crossed, parts)


def _crossed(first: Classes, second: Classes) -> Classes:
    known = (first.codes != MISSING) & (second.codes != MISSING)
    width = len(second.names)
    pairs, inverse = np.unique((first.codes * width + second.codes)[known], return_inverse=True)
    codes = np.full(len(known), MISSING)
    codes[known] = inverse
    names = [f"{first.names[pair // width]} & {second.names[pair % width]}" for pair in pairs]
    return _within_limit(Classes(codes, names), "the intersection")


def _cut(column: pd.Series, attribute: Attribute) -> Classes:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    unread = column[numbers.isna()].dropna().unique()
    not_numbers = [value for value in unread if key(value) not in _NO_VALUE]
    if not_numbers:
        raise InputError(
            f"a cutoff needs numbers, but column '{column.name}' holds '{not_numbers[0]}'. "
            "Correct or empty that value, or set `decimal` if it has a decimal comma."
        )
    cutoff = numbers.quantile(attribute.quantile) if attribute.quantile else attribute.cutoff
    assert cutoff is not None
    names = ["dark", "light"] if attribute.ita else [f"under {cutoff:g}", f"{cutoff:g} or over"]
    codes = np.where(numbers.isna(), MISSING, numbers >= cutoff)
    return Classes(codes, attribute.names or names, float(cutoff))


def _distinct(column: pd.Series) -> Classes:
    """A class per value, sorted, each named by its commonest spelling."""
    codes, spellings = pd.factorize(column)
    counts = np.bincount(codes[codes != MISSING], minlength=len(spellings))
    texts = [_text(spelling) for spelling in spellings]
    commonest = {key(text): text for _, text in sorted(zip(counts, texts, strict=True)) if text}
    order = {name: code for code, name in enumerate(sorted(commonest))}
    merged = [order.get(key(text), MISSING) for text in texts]
    return _recoded(Classes(codes, texts), merged, [commonest[name] for name in order])


def _spellings(column: pd.Series, keys: set[str]) -> list[object]:
    return [value for value in column.dropna().unique() if key(value) in keys]


def _recoded(old: Classes, new_codes: list[int], names: list[str]) -> Classes:
    # The extra last entry is the one that MISSING, as an index, looks up.
    return Classes(np.array([*new_codes, MISSING])[old.codes], names)


def _within_limit(classes: Classes, where: str) -> Classes:
    if len(classes.names) > MAX_GROUPS:
        raise InputError(
            f"{where} has {len(classes.names):,} groups, and the limit is {MAX_GROUPS}. "
            "Give a `cutoff` for a number, or list the `values` to keep."
        )
    return classes


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).split())


def _truth_key(value: str) -> str:
    return _TRUTH.get(key(value), key(value))


def _listed(names: list[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + rest

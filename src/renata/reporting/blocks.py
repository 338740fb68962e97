"""What a page is made of. Every string is plain text, and each format does its own escaping."""

from dataclasses import dataclass, field
from typing import Any

from renata.evaluation.intervals import Figure
from renata.reporting.words import UNDEFINED, interval, number


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # in smaller type: an interval, a setting or a caveat
    run: str = ""  # the run whose colour and marker stand before the text
    outcome: str = ""  # the verdict that colours the text
    link: str = ""

    @classmethod
    def of(cls, figure: Figure, metric: str, signed: bool = False) -> "Cell":
        if not figure.defined:
            return cls(UNDEFINED)
        return cls(number(figure.value, metric, signed), interval(figure, metric, signed))

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    quiet: bool = False  # a reference, or somebody else's figures
    continues: bool = False  # it says more about the row above


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    header: list[Cell]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    words: tuple[int, ...] = (0,)  # the columns that hold words, and so align left
    folded: bool = False  # for look-up: closed until the reader opens it


@dataclass(frozen=True)
class Picture:
    path: str  # from the page
    title: str
    caption: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Slider:
    """The ranking at each of a range of α. Only an HTML page shows it."""

    measure: str
    quality: str
    gap: str
    start: int  # the stop that the page opens at
    entries: list[Cell]
    stops: list[dict[str, Any]]
    zero: float  # where no change lies along a bar, in per cent of its length


@dataclass(frozen=True)
class Card:
    """A study, in the overview."""

    title: str
    subtitle: str
    tags: list[str]
    text: str


Block = str | Table | Picture | Bullets | Slider | Card


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    finding: list[str]  # the first sentence stands out
    sections: list[Section]
    tags: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # to files beside the page
    exported: frozenset[str] = frozenset()  # the tables that have files in tables/
    has_overview: bool = False


def cells(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]

"""Display data that games and solvers return, for a terminal or an HTML page to render.

Any string may contain a model's output, so a renderer must escape it.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Text:
    """Preformatted lines, such as a program or a proof."""

    title: str
    body: str
    numbered: bool = False
    """Whether each line is shown with its number."""


@dataclass(frozen=True)
class Table:
    """Rows of strings under column headings."""

    title: str
    columns: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Mark:
    """One step or test case, with its verdict and a note that explains the verdict."""

    text: str
    verdict: Literal["good", "weak", "bad"]
    note: str = ""
    evidence: tuple[str, ...] = ()
    """Supporting lines that are displayed with the verdict, such as the cited clues."""


@dataclass(frozen=True)
class Marks:
    """A titled list of steps or test cases."""

    title: str
    marks: list[Mark]


@dataclass(frozen=True)
class Point:
    """A marker at the coordinates (`x`, `y`) of a heat map."""

    x: float
    y: float
    label: str
    """Points with equal labels share a marker and a legend entry."""
    shape: Literal["dot", "cross", "ring", "star"] = "dot"


@dataclass(frozen=True)
class Heatmap:
    """A matrix of non-negative values, displayed as an image with optional markers."""

    title: str
    values: list[list[float]]
    """The rows, from top to bottom."""
    extent: tuple[float, float, float, float]
    """The coordinates of the left, right, bottom and top edges."""
    x_label: str
    y_label: str
    points: tuple[Point, ...] = ()
    x_ticks: tuple[str, ...] = ()
    """A label for each column, displayed instead of coordinates."""
    y_ticks: tuple[str, ...] = ()
    scale_label: str = ""
    """The label of the color bar, which is displayed only if this is set."""


View = Text | Table | Marks | Heatmap

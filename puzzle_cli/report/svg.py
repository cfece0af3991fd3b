"""SVG primitives. Styles are presentation attributes, so a chart needs no style sheet."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self
from xml.etree.ElementTree import Element, SubElement, tostring

from puzzle_cli.report.formatting import MINUS
from puzzle_cli.terminal import escape_control_characters

WIDTH, MARGIN, LINE_HEIGHT = 600, 10, 15
CHARACTER_WIDTH = 7
"""An upper estimate of the mean advance at the charts' font size of 12."""
TEXT_COLOR, AXIS_COLOR, GRID_COLOR = "#1f2328", "#59626e", "#e4e8ee"
# Runs are never red, green or gray, which are reserved for outcomes.
RUN_COLORS = (
    "#2f81d6", "#e08a00", "#9b6bdf", "#12a5b8", "#d457b8", "#a89b12", "#a9744f", "#5f6fe0",
)  # fmt: skip
TARGET_TICK_INTERVALS = 4
MAX_LEVEL_TICK_INTERVALS = 12

_MARKER_PATHS = (
    "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0 -2 0",
    "M-.9 -.9h1.8v1.8h-1.8z",
    "M0 -1.25L1.25 0L0 1.25L-1.25 0z",
)
"""The SVG paths of a circle, a square and a diamond, which distinguish runs in grayscale."""
_ARROWHEAD_PATH = "M-.8 -1.2L1.4 0L-.8 1.2z"
_XML_NONCHARACTER = re.compile("[\ufffe\uffff]")


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    title: str = ""

    @classmethod
    def from_values(cls, values: Iterable[float], title: str = "") -> Self:
        """Return an axis between round numbers that covers `values`."""
        values = list(values) or [0]
        low, high = min(values), max(values)
        min_step = (high - low or 1) / TARGET_TICK_INTERVALS
        power = 10.0 ** math.floor(math.log10(min_step))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= min_step)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        ticks = (round(index * step, 9) for index in range(first, last + 1))
        labels = {tick: f"{tick:z,.10g}".replace("-", MINUS) for tick in ticks}
        return cls(first * step, last * step, labels, title)

    @classmethod
    def from_level_range(cls, first: int, last: int, title: str) -> Self:
        """Return an axis from `first` to `last` with integer ticks. It spans at least one level."""
        last = max(last, 1)
        first = min(first, last - 1)
        ticks = range(first, last + 1, math.ceil((last - first) / MAX_LEVEL_TICK_INTERVALS))
        return cls(first, last, {tick: str(tick) for tick in ticks}, title)

    def project(self, value: float, start: float, end: float) -> float:
        """Map `value`, clamped to the axis, to a coordinate from `start` to `end`."""
        fraction = min(max((value - self.low) / (self.high - self.low), 0), 1)
        return start + fraction * (end - start)


def get_run_color(style_index: int) -> str:
    return RUN_COLORS[style_index % len(RUN_COLORS)]


class Canvas:
    """A chart that grows downward. `y` is the top of its unused area."""

    def __init__(self, title: str) -> None:
        self.title, self.y = title, float(MARGIN)
        self._root = Element("g")
        self.add_paragraph(title, font_weight="bold")
        self.y += 8

    def add_element(self, tag: str, tooltip: str = "", **attributes: str | float) -> Element:
        """Append a `tag` element. An underscore in an attribute's name becomes a hyphen."""
        element = SubElement(self._root, tag, _format_attributes(attributes))
        if tooltip:
            SubElement(element, "title").text = _sanitize_text(tooltip)
        return element

    def add_text(self, x: float, y: float, text: str, **attributes: str | float) -> None:
        """Add one line of `text` at `x`, vertically centered on `y`."""
        self.add_element("text", "", x=x, y=y + 4, **attributes).text = _sanitize_text(text)

    def add_paragraph(self, text: str, **attributes: str | float) -> None:
        for line in wrap_text(text, WIDTH - 2 * MARGIN):
            self.add_text(MARGIN, self.y + LINE_HEIGHT / 2, line, **attributes)
            self.y += LINE_HEIGHT

    def add_line(self, points: Iterable[tuple[float, float]], color: str, **style: str) -> None:
        coordinates = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add_element("polyline", points=coordinates, stroke=color, fill="none", **style)

    def add_marker(
        self,
        center: tuple[float, float],
        style_index: int,
        radius: float = 4.5,
        arrow_angle: int | None = None,
        tooltip: str = "",
    ) -> None:
        """Add a run's marker or, for a bound, an arrowhead at `arrow_angle` degrees clockwise."""
        path = _MARKER_PATHS[style_index % len(_MARKER_PATHS)]
        x, y = center
        self.add_element(
            "path",
            tooltip,
            d=path if arrow_angle is None else _ARROWHEAD_PATH,
            transform=f"translate({x:.1f} {y:.1f}) rotate({arrow_angle or 0}) scale({radius:.1f})",
            fill=get_run_color(style_index),
        )

    def add_x_axis(self, axis: Axis, left: float, right: float) -> None:
        self.add_line([(left, self.y), (right, self.y)], AXIS_COLOR)
        for value, label in axis.ticks.items():
            x = axis.project(value, left, right)
            self.add_line([(x, self.y), (x, self.y + 4)], AXIS_COLOR)
            self.add_text(x, self.y + 14, label, text_anchor="middle")
        self.add_text((left + right) / 2, self.y + 32, axis.title, text_anchor="middle")
        self.y += 46

    def allocate_legend(self, labels: Sequence[str]) -> list[tuple[float, float]]:
        """Write `labels` in rows, and return the center of the symbol before each."""
        centers, x = [], float(MARGIN)
        for label in labels:
            lines = wrap_text(label, WIDTH - 2 * MARGIN - 18)
            width = 40 + CHARACTER_WIDTH * max(map(len, lines))
            if x > MARGIN and x + width > WIDTH:
                x, self.y = MARGIN, self.y + LINE_HEIGHT + 2
            centers.append((x + 6, self.y + LINE_HEIGHT / 2))
            for index, line in enumerate(lines):
                self.y += LINE_HEIGHT * (index > 0)
                self.add_text(x + 18, self.y + LINE_HEIGHT / 2, line)
            x = x + width if len(lines) == 1 else WIDTH
        self.y += LINE_HEIGHT + 6
        return centers

    def add_notes(self, notes: Iterable[str]) -> None:
        for note in filter(None, notes):
            self.add_paragraph(note, fill=AXIS_COLOR)

    def build_group(self, x: float, y: float) -> Element:
        group = Element("g", transform=f"translate({x:g} {y:g})")
        group.extend(self._root)
        return group


def render_svg(*panels: Canvas) -> str:
    """Return `panels` as one standalone SVG image, in two columns if there are more than two."""
    column_count, height = 2 if len(panels) > 2 else 1, 0.0
    groups = []
    for start in range(0, len(panels), column_count):
        row = panels[start : start + column_count]
        groups += [panel.build_group(column * WIDTH, height) for column, panel in enumerate(row)]
        height += max(panel.y for panel in row) + MARGIN
    width = column_count * WIDTH
    attributes: dict[str, str | float] = {
        "xmlns": "http://www.w3.org/2000/svg",
        "width": width,
        "height": height,
        "viewBox": f"0 0 {width} {height:g}",
        "font_family": "Helvetica, Arial, sans-serif",
        "font_size": 12,
        "fill": TEXT_COLOR,
        "role": "img",
        "aria_label": _sanitize_text("; ".join(one.title for one in panels)),
    }
    root = Element("svg", _format_attributes(attributes))
    SubElement(root, "rect", width="100%", height="100%", fill="white")
    root.extend(groups)
    return tostring(root, encoding="unicode")


def wrap_text(text: str, width: float) -> list[str]:
    return textwrap.wrap(_sanitize_text(text), int(width / CHARACTER_WIDTH)) or [""]


def _format_attributes(attributes: dict[str, str | float]) -> dict[str, str]:
    return {
        name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
        for name, value in attributes.items()
    }


def _sanitize_text(text: str) -> str:
    return _XML_NONCHARACTER.sub("\ufffd", escape_control_characters(text))

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from puzzle_cli.report.line_charts import draw_budget_chart, draw_success_chart
from puzzle_cli.report.svg import Axis, render_svg
from tests.puzzle_cli.report.helpers import (
    MARKUP,
    load_leaderboard,
    save_ladder,
    save_rewards,
    write_report,
)

SVG = "{http://www.w3.org/2000/svg}"


def read_x_value(root, x, first_tick, last_tick):
    """Convert the coordinate `x` to a value, from the positions of two tick labels."""
    texts = [text for text in root.iter(f"{SVG}text") if text.get("text-anchor") == "middle"]
    positions = {text.text: float(text.get("x")) for text in texts}
    ticks = first_tick, last_tick
    return np.interp(x, [positions[str(tick)] for tick in ticks], ticks)


@pytest.mark.parametrize(
    ("values", "ticks"),
    [([0.58, 1], [0.4, 0.6, 0.8, 1]), ([-9, 551], [-200, 0, 200, 400, 600]), ([1], [1, 1.25])],
)
def test_an_axis_runs_between_round_numbers(values, ticks):
    assert list(Axis.from_values(values).ticks) == ticks


def test_the_figure_is_valid_xml_with_each_marker_at_its_horizon():
    paths = save_ladder("a", MARKUP, 3.5), save_ladder("b", "strong", 8.5)
    root = ElementTree.fromstring(write_report("svg", *paths))
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags == {"svg", "g", "rect", "text", "polyline", "path", "title"}
    transforms = (marker.get("transform") for marker in root.iter(f"{SVG}path"))
    xs = [float(re.search(r"[\d.]+", transform)[0]) for transform in transforms]
    assert read_x_value(root, xs, 3, 9) == pytest.approx([8.5, 3.5], abs=0.2)


@pytest.mark.parametrize(("task_count", "is_interval"), [(4, False), (5, True)])
def test_a_timeout_range_is_not_drawn_as_an_interval(task_count, is_interval):
    path = save_rewards("a", "a", dict.fromkeys(range(task_count), (1,)), timeouts=range(3))
    figure = write_report("svg", path)
    assert ("95%" in figure) == is_interval
    assert ("A dashed bar" in figure) == ("stroke-dasharray" in figure) == (not is_interval)


def test_the_fitted_curve_spans_only_the_scored_levels():
    path = save_ladder("a", "a", lambda level: level < 10 or None, range(2, 14))
    root = ElementTree.fromstring(render_svg(draw_success_chart(load_leaderboard(path))))
    lines = list(root.iter(f"{SVG}polyline"))
    [curve] = [line for line in lines if line.get("stroke-width")]
    xs = [float(point.split(",")[0]) for point in curve.get("points").split()]
    assert read_x_value(root, xs, 0, 12) == pytest.approx(range(2, 10), abs=0.01)
    assert not any(line.get("stroke-dasharray") for line in lines)


def test_the_budget_chart_names_its_axes_and_a_binding_budget():
    board = load_leaderboard(save_ladder("a", "model-a", 6.5, is_truncated=True))
    texts = list(ElementTree.fromstring(render_svg(draw_budget_chart(board))).itertext())
    assert {"Horizon (level)", "Completion tokens per episode (log scale)", "1,024"} <= set(texts)
    assert {"model-a", "model-a: the token budget set this horizon."} <= set(texts)

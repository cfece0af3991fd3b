"""Renders the heat maps of episode reviews as images with CSS-positioned markers."""

import base64
import io

import numpy as np
from PIL import Image

from engine.views import Heatmap, Point

HEAT_RGB = (47, 129, 214)
MIN_OPACITY = 0.15
"""The opacity of the smallest positive value, which must look different from zero."""


def render_data_uri(view: Heatmap) -> str:
    """Return `view` as a PNG data URI with one pixel per cell.

    Values map to opacity, to suit a dark page too.
    """
    values = np.array(view.values, dtype=float, ndmin=2)
    values = values if values.size else np.zeros((1, 1))
    opacity = np.where(values > 0, MIN_OPACITY + (1 - MIN_OPACITY) * values / get_max(view), 0)
    image = Image.new("RGB", values.shape[::-1], HEAT_RGB)
    image.putalpha(Image.fromarray((255 * opacity).astype(np.uint8)))
    file = io.BytesIO()
    image.save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def get_max(view: Heatmap) -> float:
    """Return the largest value in `view`, or 1 if all are zero."""
    return max((max(row, default=0) for row in view.values), default=0) or 1


def format_css_position(view: Heatmap, point: Point) -> str:
    """Return the CSS offsets of `point`. One beyond `view.extent` is placed just outside it."""
    left, right, bottom, top = view.extent
    fractions = ((point.x - left) / (right - left), (point.y - top) / (bottom - top))
    x, y = (min(max(fraction, -0.03), 1.03) for fraction in fractions)
    return f"left:{x:.1%};top:{y:.1%}"

"""Matplotlib figures as inline SVG, in one style."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from cycler import cycler
from markupsafe import Markup
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, GREY = "#1f5fa8", "#d9822b", "#2e8b67", "#c23b3b", "#7a8594"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#7b5ea7", "#3aa6b9", "#a67c52", GREY)
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "solvent",
    "text.parse_math": False,  # a field may be called "$ amount $"
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
}
_DRAWING = threading.Lock()  # the style is global to the process


@contextmanager
def figure(width: float = 4.6, height: float = 3.3) -> Iterator[Figure]:
    """Draw, and call `svg`, inside this block. Sizes are in inches."""
    with _DRAWING, mpl.rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def svg(drawn: Figure) -> Markup:
    """Matplotlib escapes the text that it writes."""
    buffer = io.StringIO()
    drawn.savefig(
        buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    text = buffer.getvalue()
    return Markup(text[text.index("<svg") :])

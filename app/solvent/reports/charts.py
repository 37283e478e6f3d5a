"""Matplotlib figures as inline SVG, in one style."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from cycler import cycler
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

BLUE, ORANGE, GREEN, RED, GREY = "#1f5fa8", "#d9822b", "#2e8b67", "#c23b3b", "#7a8594"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#7b5ea7", "#3aa6b9", "#a67c52", GREY)
PERCENT = FuncFormatter(lambda share, _=None: f"{100 * share:.3g}%")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "solvent",
    "text.parse_math": False,  # a field may be called "$ amount $"
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
}
_DRAWING = threading.Lock()  # the style is global to the process


@contextmanager
def figure(width: float = 4.6, height: float = 3.3, fitted: bool = True) -> Iterator[Figure]:
    """Draw, and call `svg`, inside this block. Sizes are in inches.

    Margins are `fitted` to the labels, which doubles the time, or else are the caller's to set.
    """
    with _DRAWING, mpl.rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained" if fitted else None)


def short(label: str, most: int) -> str:
    """A name from a user's file, fit for an axis."""
    label = "".join(c if c.isprintable() else " " for c in label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"


def svg(drawn: Figure) -> Markup:
    """Matplotlib escapes the text that it writes."""
    buffer = io.StringIO()
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawn.savefig(buffer, format="svg", metadata=metadata, dpi=130)
    text = buffer.getvalue()
    # On a narrow screen it scrolls, since its text would shrink with it.
    least = drawn.get_figwidth() * 76  # pixels, at which 9 points of text take 9.5 of them
    return Markup(
        f'<div class="wide chart" style="--least:{least:.0f}px">{text[text.index("<svg") :]}</div>'
    )

"""Templates. Everything is escaped, since names and categories come from users' files."""

from math import isfinite
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from solvent.wording import counted


def _formatted(pattern: str) -> Any:
    def apply(value: float | None, digits: int = 3 if pattern[-1] != "%" else 1) -> str:
        if value is None or not isfinite(value):
            return "–"
        return format(value, pattern.format(digits)).replace("-", "−")

    return apply


def _amount(value: float | None) -> str:
    """Four significant digits, but a sum of money in full."""
    large = value is not None and 1e3 <= abs(value) < 1e12
    return str(_formatted("z,.{}f")(value, 0) if large else _formatted(".{}g")(value, 4))


def as_typed(value: object) -> str:
    """In full, as a form takes it."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _breakable(name: str) -> Markup:
    """A long name then wraps after an underscore, and not in the middle of a word."""
    return Markup("_<wbr>").join(name.split("_"))


def _p_value(p: float) -> str:
    return "<\u00a00.001" if p < 0.001 else f"{p:.3f}"


_TEMPLATES = Environment(
    loader=PackageLoader("solvent.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "fixed": _formatted("z,.{}f"),
    "figure": _formatted(",.{}g"),
    "amount": _amount,
    "breakable": _breakable,
    "counted": counted,
    "typed": as_typed,
    "p_value": _p_value,
    "percent": _formatted("z.{}%"),
}


def render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(context)

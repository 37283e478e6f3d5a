"""Templates. Everything is escaped, since names and categories come from users' files."""

from math import isfinite
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def _formatted(pattern: str) -> Any:
    def apply(value: float | None, digits: int = 3 if pattern[-1] != "%" else 1) -> str:
        if value is None or not isfinite(value):
            return "–"
        return format(value, pattern.format(digits)).replace("-", "−")

    return apply


_TEMPLATES = Environment(
    loader=PackageLoader("solvent.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "fixed": _formatted(",.{}f"),
    "figure": _formatted(",.{}g"),
    "percent": _formatted(".{}%"),
}


def render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(context)

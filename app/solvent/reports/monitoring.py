"""The monitoring page. It has no charts, so that a serving worker can write it in a moment."""

from datetime import UTC, datetime

from solvent.reports.html import render
from solvent.stats.lights import Light

HEADLINES: dict[Light, str] = {
    "grey": "There is too little to judge yet.",
    "green": "Nothing that could be tested has changed.",
    "amber": "Some changes need a review.",
    "red": "The model or its data has changed. Act on these points.",
}


def monitoring_page(found: object, links: bool = False) -> str:
    """`links` are for a page that the service gives, and not for a saved one."""
    made = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return render("monitoring.html", found=found, headlines=HEADLINES, links=links, made=made)

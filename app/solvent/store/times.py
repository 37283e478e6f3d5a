"""Times as users give and read them. The store keeps Unix seconds."""

import re
from datetime import UTC, datetime

from solvent.errors import Fault, InputError


def moment(text: str | None, field: str) -> float | None:
    """Unix seconds. A date or time with no offset is in UTC."""
    if text is None:
        return None
    try:
        # In a URL's query, the plus of an offset arrives as a space.
        parsed = datetime.fromisoformat(re.sub(r"(T[0-9:.]+) (?=[0-9])", r"\1+", text))
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        wanted = "must be a date such as 2026-03-31, or a time such as 2026-03-31T12:00:00Z"
        raise InputError.of([Fault(field, wanted)]) from None


def written(seconds: float | None) -> str:
    return "" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"

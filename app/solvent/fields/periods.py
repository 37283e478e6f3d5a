"""Periods as people write them, turned into consecutive whole numbers."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError
from solvent.values import Ints

Frequency = Literal["year", "half", "quarter", "month", "day"]
"""Plain counters (1, 2, 3, …) are taken as years."""

_MONTHS: dict[Frequency, int] = {"year": 12, "half": 6, "quarter": 3, "month": 1}
_TIME = r"(?:[ T]\d\d?:\d\d.*)?"
_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_NAMED = rf"(?P<m>{'|'.join(_NAMES)})[A-Z]*\.?"
_FORMS: tuple[tuple[Frequency, str], ...] = (
    ("year", r"(?P<y>\d{1,4})(?:\.0+)?"),
    ("half", r"(?P<y>\d{4})[-:/ ]?[HS](?P<h>[12])"),
    ("half", r"[HS](?P<h>[12])[-/ ]?(?P<y>\d{4})"),
    ("half", r"(?P<h>[12])[HS][-/ ]?(?P<y>\d{4})"),
    ("quarter", r"(?P<y>\d{4})[-:/ ]?Q(?P<q>[1-4])"),
    ("quarter", r"Q(?P<q>[1-4])[-/ ]?(?P<y>\d{4})"),
    ("quarter", r"(?P<q>[1-4])Q[-/ ]?(?P<y>\d{4})"),
    ("month", r"(?P<y>\d{4})(?:[-/]|M)(?P<m>\d\d?)"),
    ("month", r"(?P<y>\d{4})(?P<m>\d\d)(?:\.0+)?"),
    ("month", r"(?P<m>\d\d?)[-/.](?P<y>\d{4})"),
    ("month", rf"{_NAMED}[-/ ](?P<y>\d{{4}})"),
    ("month", rf"{_NAMED}-(?P<yy>\d\d)"),
    ("day", rf"(?P<d>\d\d?)-{_NAMED}-(?P<yy>\d\d)" + _TIME),
    ("day", rf"(?P<d>\d\d?)[-/. ]*{_NAMED}[-/ ]?(?P<y>\d{{4}})" + _TIME),
    ("day", rf"{_NAMED} (?P<d>\d\d?),? (?P<y>\d{{4}})" + _TIME),
    ("day", r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)" + _TIME),
    ("day", r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:\.0+)?"),
    ("day", r"(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})" + _TIME),
    ("day", r"(?P<a>\d\d?)[-/](?P<b>\d\d?)[-/](?P<y>\d{4})" + _TIME),
)


def period_numbers(column: pl.Series, frequency: Frequency | None = None) -> tuple[Ints, Frequency]:
    """Each row's period and the column's frequency. Dates and months go by their spacing."""
    texts = column.cast(pl.String).fill_null("")
    distinct = texts.unique(maintain_order=True).to_list()
    numbers, found = read_periods(distinct, column.name, frequency)
    if frequency is None and found in ("month", "quarter") and len({*numbers}) > 3:
        # 2008-03, 2008-06, … are quarters: taken for months, they would have no first lag.
        spacing = _spacing([(*divmod(number * _MONTHS[found], 12), 1) for number in numbers])
        if (found, spacing) != ("quarter", "year"):
            numbers, found = read_periods(distinct, column.name, spacing)
    return texts.replace_strict(distinct, numbers, return_dtype=pl.Int64).to_numpy().copy(), found


def read_periods(
    texts: Iterable[str], name: str, frequency: Frequency | None = None
) -> tuple[list[int], Frequency]:
    """The periods of these texts. `name` is their column, for messages."""
    parsed = [_match(text, name) for text in texts]
    stated = {kind for kind, _ in parsed}
    if len(stated) > 1:
        raise _error(name, f"mixes frequencies ({' and '.join(sorted(stated))}); use one")
    day_first = _day_first([parts for _, parts in parsed if "a" in parts], name)
    days = [_first_day(parts, day_first, name) for _, parts in parsed]
    written: Frequency = stated.pop() if stated else frequency or "year"
    if frequency:
        _require_frequency(written, frequency, name)
    if written == "month":
        _require_months(days, frequency, name)
    frequency = frequency or (_spacing(days) if written == "day" else written)
    if frequency == "day":
        return [date(*day).toordinal() for day in days], frequency
    return [(12 * y + m - 1) // _MONTHS[frequency] for y, m, _ in days], frequency


def period_faults(texts: Iterable[str], name: str, frequency: Frequency) -> dict[str, Fault]:
    """The texts that are no period of this frequency, whatever else their column holds."""
    faults = {}
    for text in texts:
        try:
            written, parts = _match(text, name)
            _first_day(parts, parts.get("a", 0) > 12, name)
            _require_frequency(written, frequency, name)
        except InputError as error:
            faults[text] = error.faults[0]
    return faults


def period_label(number: int, frequency: Frequency) -> str:
    if frequency == "day":
        return date.fromordinal(number).isoformat()
    year, month = divmod(number * _MONTHS[frequency], 12)
    part = month // _MONTHS[frequency] + 1
    written = {"year": "", "half": f"H{part}", "quarter": f"Q{part}", "month": f"-{part:02}"}
    return f"{year}{written[frequency]}"


def periods_per_year(frequency: Frequency) -> int:
    return 365 if frequency == "day" else 12 // _MONTHS[frequency]


def _error(name: str, message: str) -> InputError:
    return InputError.of([Fault(name, message)])


def _require_frequency(written: Frequency, frequency: Frequency, name: str) -> None:
    """A period may be named by a shorter one within it, as 2008Q2 names the first half of 2008."""
    shorter = written in ("month", "day") or (written, frequency) == ("quarter", "half")
    if written != frequency and (not shorter or frequency == "day"):
        raise _error(name, f"is given by {written}, but the periods go by {frequency}")


def _require_months(days: list[tuple[int, int, int]], known: Frequency | None, name: str) -> None:
    """2008-1 to 2008-4 are often meant as quarters."""
    years, months = {y for y, _, _ in days}, {m for _, m, _ in days}
    uneven = known == "quarter" and len({month % 3 for month in months}) > 1
    if uneven or (known is None and months == {1, 2, 3, 4} and len(years) > 1):
        raise _error(name, "may be months or quarters; write 2008Q1, or a date for a month")


def _match(text: str, name: str) -> tuple[Frequency, dict[str, int]]:
    for kind, form in _FORMS:
        if found := re.fullmatch(form, text.strip().upper()):
            parts = {
                key: _NAMES.index(part) + 1 if part in _NAMES else int(part)
                for key, part in found.groupdict().items()
            }
            if "yy" in parts:  # as POSIX reads it
                parts["y"] = parts["yy"] + (1900 if parts["yy"] >= 69 else 2000)
            return kind, parts
    what = f"'{text[:40]}' is not a period" if text.strip() else "a period is missing"
    raise _error(name, f"{what}; write it as 2008, 2008H1, 2008Q1, 2008-03 or 2008-03-31")


def _day_first(dates: list[dict[str, int]], name: str) -> bool:
    """Whether 01/02/2024 is in February. Only a day above 12 in the same column settles it."""
    if any(parts["a"] > 12 for parts in dates):
        return True
    if any(parts["b"] > 12 for parts in dates) or all(p["a"] == p["b"] for p in dates):
        return False
    example = next("{a:02}/{b:02}/{y}".format(**p) for p in dates if p["a"] != p["b"])
    raise _error(name, f"in {example} the day or the month may come first; write YYYY-MM-DD")


def _first_day(parts: dict[str, int], day_first: bool, name: str) -> tuple[int, int, int]:
    quarter = parts.get("q", 2 * parts.get("h", 1) - 1)
    day, month = parts.get("d", 1), parts.get("m", 3 * quarter - 2)
    if "a" in parts:
        day, month = (parts["a"], parts["b"]) if day_first else (parts["b"], parts["a"])
    try:
        date(max(parts["y"], 1), month, day)
    except ValueError:
        raise _error(name, f"{parts['y']}-{month:02}-{day:02} is not a date") from None
    return parts["y"], month, day


def _spacing(days: list[tuple[int, int, int]]) -> Frequency:
    months = sorted({12 * y + m for y, m, _ in days})
    if len(months) < len(set(days)):
        return "day"
    step = int(np.gcd.reduce(np.diff(months))) if len(months) > 1 else 1
    return next(frequency for frequency, length in _MONTHS.items() if step % length == 0)

"""Points tables: Solvent's own, OptBinning's and scorecardpy's. All close a range on the left."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.exchange.imports.bins import FieldPoints, scorecard
from solvent.exchange.imports.foreign import Columns, ForeignModel, unsupported
from solvent.fields.frames import find_column
from solvent.fields.numbers import to_numbers
from solvent.scoring.rating import RatingScale
from solvent.values import parse

LAYOUTS = (
    "A points table has the columns field, kind and points (Solvent's), or variable, bin and "
    "points (OptBinning's and scorecardpy's)."
)
NUMBERS = ("points", "slope", "from", "to", "count")
_RANGE = re.compile(r"[\[(]\s*(-inf|[-+\d.e]+)\s*,\s*(inf|[-+\d.e]+)\s*\)", re.IGNORECASE)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_SCALE = {"scale_points": "base_points", "scale_odds": "base_odds", "scale_pdo": "pdo"}


class _Line(NamedTuple):
    number: int
    texts: dict[str, str]
    numbers: dict[str, float]

    @property
    def points(self) -> float:
        if not np.isfinite(points := self.numbers["points"]):
            raise InputError(f"Row {self.number} of the points table has no points.")
        return points

    def limits(self) -> tuple[float, float]:
        low, high = self.numbers["from"], self.numbers["to"]
        return -np.inf if np.isnan(low) else low, np.inf if np.isnan(high) else high


def is_points_table(table: pl.DataFrame) -> bool:
    return _has(table, "field", "kind", "points") or _has(table, "variable", "bin", "points")


def _has(table: pl.DataFrame, *names: str) -> bool:
    return all(find_column(table, name) for name in names)


def read(table: pl.DataFrame, columns: Columns, codes: Sequence[float] = ()) -> ForeignModel:
    """`codes` are the values of OptBinning's Special bin, which its table does not list."""
    if _has(table, "field", "kind"):
        return _own(list(_lines(table, ("field", "kind", "category"))), columns)
    lines = list(_lines(table, ("variable", "bin")))
    if any(line.texts["variable"] == "basepoints" for line in lines):
        return _scorecardpy(lines, columns)
    return _optbinning(lines, columns, codes)


def _lines(table: pl.DataFrame, names: Sequence[str]) -> Iterator[_Line]:
    def cells(name: str) -> pl.Series:
        found = find_column(table, name)
        return table[found] if found else pl.Series([None] * table.height, dtype=pl.String)

    texts = {name: cells(name).cast(pl.String).fill_null("").to_list() for name in names}
    numbers = {}
    for name in NUMBERS:
        values, bad = to_numbers(cells(name))
        if bad.any():
            raise InputError(f"Row {bad.argmax() + 1} of the points table: '{name}' is no number.")
        numbers[name] = values.tolist()
    for k in range(table.height):
        line = _Line(k + 1, {n: texts[n][k] for n in texts}, {n: numbers[n][k] for n in numbers})
        if any(line.texts.values()):
            yield line


def _own(lines: Sequence[_Line], columns: Columns) -> ForeignModel:
    terms, top = defaultdict[str, FieldPoints](FieldPoints), {}
    for line in lines:
        name, kind = _unguarded(line.texts["field"]), line.texts["kind"].strip().lower()
        if not name:
            if kind in ("base", "threshold", *_SCALE):
                top[kind] = line.points
            continue
        term = terms[name]
        if kind == "range":
            term.ranges.append((*line.limits(), line.points, np.nan_to_num(line.numbers["slope"])))
        elif kind == "category":
            term.categories.append((_unguarded(line.texts["category"]), line.points))
        elif kind == "special":
            term.codes.append((line.numbers["from"], line.points))
        elif kind == "missing":
            term.missing = line.points
        elif kind == "other":
            term.other = line.points
        elif kind == "valid":
            term.valid = line.limits()
        else:
            raise unsupported(f"Row {line.number} gives '{name}' a line of the kind '{kind}'")
    complete = {_unguarded(one.texts["field"]) for one in lines if one.texts["kind"] == "missing"}
    if "base" not in top or terms.keys() - complete:
        raise InputError(
            "The points table is incomplete: it needs a line of the kind 'base', and one of the "
            "kind 'missing' for each field."
        )
    stated = {key: top[kind] for kind, key in _SCALE.items() if kind in top}
    return replace(
        scorecard("points", top["base"], terms, columns),
        scale=parse(RatingScale, stated, "The points table") if len(stated) == 3 else None,
        threshold=top.get("threshold"),
    )


def _unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return re.sub(r"^'(?=[=+\-@\t\r])", "", text)


def _range(label: str, points: float) -> tuple[float, float, float, float] | None:
    found = _RANGE.fullmatch(label.strip())
    return (float(found[1]), float(found[2]), points, 0.0) if found else None


def _scorecardpy(lines: Sequence[_Line], columns: Columns) -> ForeignModel:
    """A value with no bin adds nothing to the score there, so it adds nothing here."""
    terms, base = defaultdict[str, FieldPoints](lambda: FieldPoints(other=0.0)), 0.0
    for line in lines:
        if (name := line.texts["variable"]) == "basepoints":
            base = line.points
            continue
        for label in line.texts["bin"].split("%,%"):
            if label == "missing":
                terms[name].missing = line.points
            elif found := _range(label, line.points):
                terms[name].ranges.append(found)
            else:
                terms[name].categories.append((label, line.points))
    for term in terms.values():
        values, bad = to_numbers(pl.Series([name for name, _ in term.categories], dtype=pl.String))
        if term.ranges and not bad.any():  # beside ranges, a lone number is a special value
            term.codes = [
                (v, p) for v, (_, p) in zip(values.tolist(), term.categories, strict=True)
            ]
            term.categories = []
    return scorecard("scorecardpy", base, terms, columns)


def _optbinning(lines: Sequence[_Line], columns: Columns, codes: Sequence[float]) -> ForeignModel:
    terms, specials, complete = defaultdict[str, FieldPoints](FieldPoints), {}, set()
    for line in lines:
        name, label = line.texts["variable"], line.texts["bin"]
        term = terms[name]
        if label == "Missing":
            term.missing = line.points
            complete.add(name)
        elif found := _range(label, line.points):
            term.ranges.append(found)
        elif (names := _listed(label)) is not None:
            term.categories += [(category, line.points) for category in names]
        elif label == "Special" and (codes or not line.numbers["count"] > 0):
            specials[name] = line.points
        elif line.numbers["count"] != 0:
            advice = "Give each with --special-code, or import" if label == "Special" else "Import"
            raise unsupported(
                f"The table does not list the values in the bin '{label[:40]}' of '{name}'",
                f"{advice} the fitted Scorecard from Python.",
            )
    if cut := terms.keys() - complete:
        raise InputError(f"The points table is incomplete: '{min(cut)}' has no bin for Missing.")
    for name, points in specials.items():
        if terms[name].ranges:
            terms[name].codes = [(code, points) for code in codes]
    doubt = (
        "OptBinning's table rounds the edges of its bins, and holds neither special codes nor an "
        "intercept, while the fitted Scorecard, imported from Python, has them all"
    )
    return replace(scorecard("optbinning", 0.0, terms, columns), doubt=doubt)


def _listed(label: str) -> list[str] | None:
    """The categories in an array, as NumPy or pandas prints one; None unless it shows them all."""
    array = re.search(r"\[(.*?)\]\s*(\n(?:Length|Categories).*)?$", label, re.DOTALL)
    if array is None or re.search(r"(^|\s)\.\.\.(,|\s)", array[1]):
        return None
    listed, by_pandas = array[1].strip(), bool(array[2])
    if by_pandas and listed.startswith("'"):  # it escapes no quote
        return re.split(r"',\s+'", listed[1:-1])
    if quoted := _QUOTED.findall(listed):
        return [ast.literal_eval(text) for text in quoted]
    words = listed.split(",") if "," in listed else listed.split()
    return [word.strip().removesuffix(".") for word in words]

"""A scorecard as one flat table, which holds all that is needed to work out its scores."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.exchange.exports import portable
from solvent.notes import Note
from solvent.scoring.scorer import Scorer
from solvent.tables.writing import format_of, table_bytes
from solvent.validation.points import Line, Term, whole_table

_COLUMNS = (
    dict.fromkeys(("field", "kind", "bin"), pl.String)
    | dict.fromkeys(("from", "to"), pl.Float64)
    | {"category": pl.String}
    | dict.fromkeys(("points", "slope"), pl.Float64)
    | dict.fromkeys(("rows", "defaults"), pl.Int64)
    | dict.fromkeys(("default_rate", "woe", "iv"), pl.Float64)
)


def frame(scorer: Scorer) -> pl.DataFrame:
    if (table := whole_table(scorer.bundle)) is None:
        raise portable.not_additive(scorer, "points")
    scale = scorer.bundle.scale
    numbers = {
        "base": table.base,
        "scale_points": scale.base_points,
        "scale_odds": scale.base_odds,
        "scale_pdo": scale.pdo,
        "threshold": scorer.bundle.threshold,
    }
    rows: list[dict[str, Any]] = [{"kind": "model", "bin": portable.title(scorer)}]
    rows += [{"kind": kind, "points": number} for kind, number in numbers.items()]
    rows += [{"field": term.field.name} | row for term in table.terms for row in _rows(term)]
    return pl.DataFrame(rows, schema=_COLUMNS)


def content(table: pl.DataFrame, output: Path) -> bytes:
    if (kind := format_of(output)) not in ("csv", "xlsx"):
        raise InputError(f"A points table is a .csv or an .xlsx file, which {output.name} is not.")
    if kind == "xlsx":
        # A number in a workbook keeps 16 digits, and an edge that moves changes a bin.
        table = table.with_columns(
            table[name].cast(pl.String)
            for name in ("from", "to")
            if any(float(f"{edge:.16g}") != edge for edge in table[name].drop_nulls())
        )
    return table_bytes(table, kind)


def notes(scorer: Scorer) -> list[Note]:
    if scorer.bundle.baseline.tallies:
        return []
    text = "This version stores no counts, so those, WoE and IV are empty. Train again for them."
    return [Note("no_counts", text)]


def _rows(term: Term) -> list[dict[str, Any]]:
    field, rows = term.field, list[dict[str, Any]]()
    if field.expression:
        rows.append({"kind": "expression", "bin": field.expression.text})
    if np.isfinite(field.valid).any():
        low, high = map(_finite, field.valid)
        rows.append({"kind": "valid", "bin": "other values are refused", "from": low, "to": high})
    return rows + [_row(line) for line in term.lines]


def _row(line: Line) -> dict[str, Any]:
    figures = ("points", "rows", "defaults", "default_rate", "woe", "iv")
    return {name: getattr(line, name) for name in figures} | {
        "kind": line.kind,
        "bin": line.label,
        "from": _finite(line.low) if line.kind in ("range", "special") else None,
        "to": _finite(line.high),
        "category": line.label if line.kind == "category" else None,
        "slope": line.slope or None,
    }


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None

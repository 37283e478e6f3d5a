"""An export must give the scorer's results before it is written."""

import shutil
from importlib.util import find_spec

import numpy as np
import polars as pl

from solvent.errors import SolventError
from solvent.exchange.exports import engines, sql
from solvent.exchange.exports.dialects import DUCKDB, SQLITE, Dialect
from solvent.exchange.exports.probes import probe_rows
from solvent.fields.frames import from_frame
from solvent.fields.schema import Field
from solvent.notes import Note
from solvent.scoring import results
from solvent.scoring.scorer import Scorer
from solvent.scoring.tallies import as_additive
from solvent.values import Floats

TOLERANCE = 1e-6


def of_sql(scorer: Scorer, dialect: Dialect) -> list[Note]:
    """No server is at hand, so other databases' queries are run as SQLite's."""
    tried = DUCKDB if dialect == DUCKDB and find_spec("duckdb") else SQLITE
    run = engines.in_duckdb if tried == DUCKDB else engines.in_sqlite
    rows = probe_rows(scorer.bundle)
    found = run(sql.statement(scorer, tried, engines.TABLE, id=""), rows)
    notes = [compare(scorer, rows, found, "DuckDB" if tried == DUCKDB else "SQLite")]
    if tried != dialect:
        text = f"It was not run in {dialect.name}: compare some rows there with `solvent score`."
        notes.append(Note("not_run", text))
    return notes


def of_onnx(scorer: Scorer, model: bytes) -> list[Note]:
    if not find_spec("onnxruntime"):
        return [Note("not_run", "It was not checked, since onnxruntime is not installed.")]
    rows = probe_rows(scorer.bundle)
    return [compare(scorer, rows, engines.in_onnxruntime(model, rows), "onnxruntime")]


def of_pmml(scorer: Scorer, document: bytes) -> list[Note]:
    if not (find_spec("pypmml") and shutil.which("java")):
        return [Note("not_run", "It was not checked, since that needs pypmml and Java.")]
    rows = probe_rows(scorer.bundle)
    return [compare(scorer, rows, engines.in_pypmml(document, rows)["pd", "points"], "pypmml")]


def of_points(scorer: Scorer, table: pl.DataFrame) -> list[Note]:
    """Add up the lines for the bundle's own rows of fields, which need no history."""
    x, schema = scorer.bundle.reference, scorer.schema
    total = np.full(len(x), table.filter(kind="base")["points"].item())
    for field, column in zip(schema.fields, x.T, strict=True):
        total += _points(table.filter(field=field.name), field, column)
    expected = scorer.bundle.scale.points(scorer.bundle.form.value(x))
    if not np.allclose(total, expected, rtol=0, atol=TOLERANCE):
        raise _mismatch("a sum of its lines", "points")
    return [Note("checked", f"Its lines add up to the model's points on {len(x)} rows.")]


def _points(lines: pl.DataFrame, field: Field, column: Floats) -> Floats:
    points = np.full(len(column), np.nan)
    for line in lines.drop_nulls("points").iter_rows(named=True):
        low = -np.inf if line["from"] is None else line["from"]
        match line["kind"]:
            case "range":
                at = column >= low  # a later range takes over
            case "special":
                at = column == low
            case "category":
                at = column == field.code(line["category"])
            case "other":
                at = column < 0
            case _:
                at = np.isnan(column)
        points[at] = line["points"] + (line["slope"] or 0) * np.nan_to_num(column[at])
    return points


def compare(scorer: Scorer, rows: pl.DataFrame, found: pl.DataFrame, engine: str) -> Note:
    explain = as_additive(scorer.bundle.form) is not None
    expected = results.table(scorer, scorer.score(from_frame(scorer.schema, rows), explain))
    # On a boundary itself, the last bit of a sum decides the label and the grade.
    policy = scorer.bundle.policy
    cut_offs = (policy.approve, policy.refer) if policy else ()
    limits = np.array([scorer.bundle.threshold, *scorer.bundle.scale.grades, *cut_offs])
    clear = ~(np.abs(expected["pd"].to_numpy()[:, None] - limits) < 1e-12).any(axis=1)
    for name in (name for name in found.columns if name in expected):
        ours, theirs = expected[name], found[name]
        if ours.dtype.is_float():
            values = theirs.cast(pl.Float64).to_numpy()
            same = np.isclose(values, ours.to_numpy(), rtol=0, atol=TOLERANCE, equal_nan=True)
        elif name == "error":
            same = (ours.is_null() == theirs.is_null()).to_numpy()
        else:
            same = ours.eq_missing(theirs.cast(ours.dtype)).to_numpy() | ~clear
        if not same.all():
            raise _mismatch(engine, name)
    return Note("checked", f"In {engine} it gave the service's results on {len(rows)} trial rows.")


def _mismatch(engine: str, column: str) -> SolventError:
    return SolventError(
        f"Nothing was written: in {engine}, the export's '{column}' differs from the service's. "
        "This is a fault in Solvent; please report it."
    )

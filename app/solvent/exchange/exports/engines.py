"""Run an export in its own engine. Each gives a table of results, with null for a refused row."""

import os
import sqlite3
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl

from solvent.exchange.exports.dialects import quoted

TABLE = "borrowers"


def fetched(cursor: Any) -> pl.DataFrame:
    names = [column[0] for column in cursor.description]
    return pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None)


def in_sqlite(statement: str, rows: pl.DataFrame) -> pl.DataFrame:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {TABLE} ({', '.join(map(quoted, rows.columns))})")
        marks = ", ".join("?" * rows.width)
        database.executemany(f"INSERT INTO {TABLE} VALUES ({marks})", rows.iter_rows())
        return fetched(database.execute(statement))


def in_duckdb(statement: str, rows: pl.DataFrame) -> pl.DataFrame:
    import duckdb

    with duckdb.connect(config={"enable_external_access": False}) as database:
        database.register(TABLE, rows.to_arrow())
        return fetched(database.execute(statement))


def in_onnxruntime(model: bytes, rows: pl.DataFrame) -> pl.DataFrame:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # type: ignore[import-untyped]

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    given = {
        c.name: (c.fill_null("") if c.dtype == pl.String else c.cast(pl.Float64)).to_numpy()
        for c in rows
    }
    (pd,) = session.run(None, given)
    return pl.DataFrame({"pd": np.asarray(pd)}, nan_to_null=True)


def in_pypmml(document: bytes, rows: pl.DataFrame) -> pl.DataFrame:
    from pypmml import Model  # type: ignore[import-untyped]

    model = Model.fromString(document.decode())
    found = [dict(model.predict(row)) for row in rows.iter_rows(named=True)]
    results = pl.DataFrame(found, infer_schema_length=None).fill_nan(None)
    # A result gives way to a field of its name.
    return results.rename(lambda name: name.rstrip("_"))

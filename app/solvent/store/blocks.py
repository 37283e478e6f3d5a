"""A part of a batch as one entry: its columns in Arrow's format, and a note of how they unfold.

`data` has the borrowers, the cells and the results' top-level values. `body` has all the rest.
"""

import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import orjson
import polars as pl
from pydantic_core import to_json

from solvent.scoring.columns import Layout, Named, Picked, unfolded
from solvent.store.borrowers import names_of
from solvent.store.entries import Entry
from solvent.values import Floats, Ints

_Columns = dict[str, pl.Series]
Features = Mapping[str, pl.Series | Floats]
"""A table by its columns. In an array, NaN is a gap."""


def decision_id(batch: str, row: int) -> str:
    return f"{batch}-{row:09}"


def decision_ids(batch: str, rows: Ints) -> pl.Series:
    return f"{batch}-" + pl.Series(rows).cast(pl.String).str.zfill(9)


def batch_of(subject: str | None) -> str:
    return str(subject).partition("-")[0]


def record_text(record: Any) -> str:
    return to_json(record, bytes_mode="base64", fallback=str).decode()


@dataclass(frozen=True)
class Decided:
    """Decisions of one batch, column by column."""

    batch: str
    request_id: str
    rows: Ints
    """Their numbers in the batch, rising."""
    ids: pl.Series
    """As they were sent."""
    borrowers: pl.Series
    """As they are searched for."""
    cells: Floats
    inputs: Features | pl.Series
    """Or each record's JSON."""
    output: Layout
    from_file: bool
    """In a file, a column that the model did not read may be text that stands for numbers."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, at: Ints) -> "Decided":
        """`at` rises."""
        if len(at) == len(self):
            return self
        is_run = len(at) and at[-1] - at[0] + 1 == len(at)
        some: Any = slice(int(at[0]), int(at[-1]) + 1) if is_run else at  # which copies nothing
        inputs: Features | pl.Series
        if isinstance(self.inputs, pl.Series):
            inputs = self.inputs[some]
        else:
            inputs = {name: column[some] for name, column in self.inputs.items()}
        whose = self.rows[some], self.ids[some], self.borrowers[some]
        taken = *whose, self.cells[some], inputs, _taken(self.output, at)
        return Decided(self.batch, self.request_id, *taken, self.from_file)

    def records(self) -> list[str]:
        if isinstance(self.inputs, pl.Series):
            return self.inputs.to_list()
        names, columns = list(self.inputs), map(_listed, self.inputs.values())
        return [
            record_text({"id": sent, "features": dict(zip(names, values, strict=True))})
            for sent, *values in zip(self.ids.to_list(), *columns, strict=True)
        ]

    def results(self) -> list[dict[str, Any]]:
        made = np.array([decision_id(self.batch, row) for row in self.rows.tolist()], object)
        ids = np.array(self.ids.to_list(), object)
        return unfolded({"decision_id": made, "id": ids, **self.output}, len(self))

    def block(self, about: Entry) -> Entry:
        """`about` gives the caller and the model."""
        data = {"row": pl.Series(self.rows), "borrower": self.borrowers}
        cells = np.ascontiguousarray(self.cells.T)
        data |= {f"cell {j}": pl.Series(column) for j, column in enumerate(_narrowed(cells))}
        body = {"id": self.ids}
        output = {
            key: _folded(leaf, body if type(leaf) is dict else data, f"result {key}")
            for key, leaf in self.output.items()
        }
        document = {
            "request_id": self.request_id,
            "file": self.from_file,
            "cells": len(cells),
            "features": _features(self.inputs, cells, body),
            "output": output,
        }
        return about._replace(
            subject=decision_id(self.batch, int(self.rows[-1])),
            block_rows=len(self),
            names=names_of(self.borrowers.to_list()),
            document=zlib.compress(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), 1),
            data=_packed(data),
            body=_packed(body),
        )


class Block:
    """Reads no more of an entry than is asked for."""

    def __init__(self, entry: Entry) -> None:
        self.entry, self.batch = entry, batch_of(entry.subject)

    @classmethod
    def narrowed_to(cls, borrower: str, entries: Sequence[Entry]) -> list["Block"]:
        """Each with only the rows from the borrower's first to their last.

        Polars unpacks them side by side, and a body no further than those rows.
        """
        blocks = [*map(cls, entries)]
        tables = pl.collect_all([pl.scan_ipc(entry.data) for entry in entries])
        bodies = []
        for block, data in zip(blocks, tables, strict=True):
            at = np.flatnonzero(_equal(data["borrower"], borrower))
            first, count = (int(at[0]), int(at[-1] - at[0]) + 1) if len(at) else (0, 0)
            block._data = data.slice(first, count).to_dict()
            bodies.append(pl.scan_ipc(block.entry.body).slice(first, count))
        for block, body in zip(blocks, pl.collect_all(bodies), strict=True):
            block._body = body.to_dict()
        return blocks

    @cached_property
    def _document(self) -> Any:
        return orjson.loads(zlib.decompress(self.entry.document))

    @cached_property
    def _data(self) -> _Columns:
        return pl.read_ipc(self.entry.data).to_dict()

    @cached_property
    def _body(self) -> _Columns:
        return pl.read_ipc(self.entry.body).to_dict()

    @property
    def rows(self) -> Ints:
        return self._data["row"].to_numpy()

    @property
    def borrowers(self) -> pl.Series:
        return self._data["borrower"]

    @property
    def from_file(self) -> bool:
        return bool(self._document["file"])

    @property
    def cells(self) -> Floats:
        count = self._document["cells"]
        return np.array([self._data[f"cell {j}"].to_numpy() for j in range(count)], float).T

    def is_of(self, borrower: str) -> np.ndarray:
        """Whether each row is this borrower's."""
        return _equal(self.borrowers, borrower)

    def values(self, key: str) -> Sequence[Any]:
        """Of one top-level key of the results, or None for each where there is no such key."""
        leaf = _opened(self._document["output"].get(key, {"value": None}), self._data)
        if type(leaf) is np.ndarray:
            return leaf  # type: ignore[return-value]
        if type(leaf) is Picked and leaf.positions.ndim == 1:
            return list(map(leaf.choices.__getitem__, leaf.positions.tolist()))
        if leaf is None:
            return [None] * self.entry.block_rows
        return [row[key] for row in unfolded({key: leaf}, self.entry.block_rows)]

    def decided(self) -> Decided:
        columns, document = self._data | self._body, self._document
        cells, features = self.cells, document["features"]
        inputs: Features | pl.Series
        if features is None:
            inputs = columns["record"]
        else:
            inputs = {
                n: cells[:, at] if type(at) is int else columns[at] for n, at in features.items()
            }
        output = {key: _opened(node, columns) for key, node in document["output"].items()}
        held = self.rows, columns["id"], self.borrowers, cells, inputs, output
        return Decided(self.batch, document["request_id"], *held, self.from_file)

    def without(self, gone: np.ndarray) -> Entry:
        """It keeps its subject, by which its outcomes are found."""
        kept = self.decided().take(np.flatnonzero(~gone))
        return kept.block(self.entry)._replace(subject=self.entry.subject)


def _equal(column: pl.Series, text: str) -> np.ndarray:
    """A gap is unequal. `eq_missing` would start a query, which takes longer than the work."""
    return (column == text).to_numpy().astype(bool)


def _packed(columns: _Columns) -> bytes:
    """In the oldest layout, where a column of text keeps no trace of rows that were left out."""
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_ipc(
        buffer, compression="zstd", compat_level=pl.CompatLevel.oldest()
    )
    return buffer.getvalue()


def _narrowed(cells: Floats) -> list[np.ndarray]:
    """Each field in single precision, where that loses nothing: it unpacks twice as fast."""
    with np.errstate(over="ignore"):
        single = cells.astype(np.float32)
    exact = (single.astype(float).view(np.int64) == cells.view(np.int64)).all(axis=1)
    return [a if same else b for a, b, same in zip(single, cells, exact.tolist(), strict=True)]


def _listed(column: pl.Series | Floats) -> list[Any]:
    if isinstance(column, pl.Series):
        return column.to_list()
    return [None if value != value else value for value in column.tolist()]


def _features(
    inputs: Features | pl.Series, cells: Floats, body: _Columns
) -> dict[str, int | str] | None:
    """Where each feature is kept: most are the same as a field's cells, and are not kept again."""
    if isinstance(inputs, pl.Series):
        body["record"] = inputs
        return None
    same, found = {column.tobytes(): j for j, column in enumerate(cells)}, dict[str, int | str]()
    for k, (name, column) in enumerate(inputs.items()):
        if isinstance(column, pl.Series):
            # A column of categories would bring its whole list of them, whoever is purged.
            listed = isinstance(column.dtype, pl.Categorical | pl.Enum)
            body[f"feature {k}"] = column.cast(pl.String) if listed else column
        elif (j := same.get(column.tobytes())) is not None:
            found[name] = j
        else:
            body[f"feature {k}"] = pl.Series(column, nan_to_null=True)
        found.setdefault(name, f"feature {k}")
    return found


def _taken(leaf: Any, at: Ints) -> Any:
    if type(leaf) is dict:
        return {key: _taken(inner, at) for key, inner in leaf.items()}
    if type(leaf) in (Named, Picked):
        return type(leaf)(leaf[0], leaf[1][at])
    return leaf[at] if type(leaf) is np.ndarray else leaf


def _folded(leaf: Any, columns: _Columns, name: str) -> dict[str, Any]:
    if type(leaf) is dict:
        return {"keys": {k: _folded(inner, columns, f"{name}/{k}") for k, inner in leaf.items()}}
    if type(leaf) is Named:
        about, values = {"names": list(leaf.names)}, leaf.values
    elif type(leaf) is Picked:
        choices, values = _in_use(leaf)
        about = {"choices": choices}
    elif type(leaf) is np.ndarray:
        about, values = {}, leaf
    else:
        return {"value": leaf}
    columns[name] = pl.Series(values.tolist() if values.dtype == object else values)
    return {"column": name, **about}


def _in_use(leaf: Picked) -> tuple[list[Any], np.ndarray]:
    """Each choice once, and none that no row has: it may be a purged borrower's."""
    positions = leaf.positions.astype(np.intp)
    numbers, renumbered = dict[bytes, int](), np.full(len(leaf.choices) + 1, -1)
    for k in np.flatnonzero(np.bincount(positions[positions >= 0])).tolist():
        renumbered[k] = numbers.setdefault(orjson.dumps(leaf.choices[k]), len(numbers))
    small = np.min_scalar_type(-len(numbers) - 1)
    return [*map(orjson.Fragment, numbers)], renumbered[positions].astype(small)


def _opened(node: dict[str, Any], columns: _Columns) -> Any:
    if "keys" in node:
        return {key: _opened(inner, columns) for key, inner in node["keys"].items()}
    if "value" in node:
        return node["value"]
    values = columns[node["column"]].to_numpy()
    if "names" in node:
        return Named(node["names"], values)
    return Picked(node["choices"], values) if "choices" in node else values

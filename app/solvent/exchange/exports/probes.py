"""Made-up rows that try an export where it is most likely to differ from the service."""

from collections import defaultdict

import numpy as np
import polars as pl

from solvent.exchange.exports.portable import members, split_points
from solvent.fields.rows import LARGEST
from solvent.fields.schema import Field
from solvent.scoring.bundle import Bundle
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.trees import Trees

_NEW = "a category that is new"


def probe_rows(bundle: Bundle, count: int = 300) -> pl.DataFrame:
    """Values on edges and splits and beside them, gaps, codes, other spellings and faults."""
    schema, random = bundle.fields, np.random.default_rng(0)
    edges = defaultdict[int, list[float]](list)
    for form in members(bundle.form):
        _add_edges(form, edges)
    columns = []
    for k, field in enumerate(schema.inputs):
        j = schema.names.index(field.name) if field.name in schema.names else None
        cells: list[str | float | None]
        if field.kind == "category":
            known = np.array(field.categories, dtype=object)
            pools = [known, known, [f" {c.upper()}  " for c in known], [None, "", "#N/A", _NEW]]
        else:
            usual = _usual(field, random) if j is None else bundle.reference[:, j]
            near = _beside(field, [] if j is None else edges[j])
            pools = [usual, near, near, [None, 0.0, *field.special_codes]]
        drawn = random.choice(len(pools), count, p=[0.35, 0.25, 0.25, 0.15])
        cells = [pools[p][random.integers(len(pools[p]))] for p in drawn]
        cells[0] = None
        if field.kind == "number" and k < count // 20:
            cells[2 * k + 1 : 2 * k + 3] = field.valid[0] - 1, field.valid[1] + 1
        kind = pl.String if field.kind == "category" else pl.Float64
        columns.append(pl.Series(field.name, cells, kind))
    return pl.DataFrame(columns).fill_nan(None)


def _usual(field: Field, random: np.random.Generator) -> np.ndarray:
    low, high = np.nan_to_num(field.seen, neginf=0, posinf=1)
    return np.append(random.uniform(low, high, 20), [field.typical] * 10)


def _beside(field: Field, edges: list[float]) -> np.ndarray:
    at = np.unique([field.typical, *edges])
    at = at[np.abs(at) < LARGEST]
    near = np.concatenate([at, np.nextafter(at, -np.inf), np.nextafter(at, np.inf)])
    kept = (
        (near >= field.valid[0]) & (near <= field.valid[1]) & ((near == 0) | (abs(near) > 1e-200))
    )
    return np.append(near[kept], field.typical)


def _add_edges(form: Form, edges: dict[int, list[float]]) -> None:
    if isinstance(form, Additive):
        for curve in form.terms.curves:
            edges[curve.field] += curve.edges
    elif isinstance(form, Trees):
        points = split_points(form)
        for c, curve in enumerate(form.columns.curves):
            edges[curve.field] += curve.edges
            at = points[(form.column == c) & (form.right > 0)]
            for level, slope in zip(curve.levels, curve.slopes, strict=True):
                edges[curve.field] += ((at - level) / slope).tolist() if slope else []

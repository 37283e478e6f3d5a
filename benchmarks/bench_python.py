"""`model.score` on a frame, against the scorer alone on rows that are already a matrix."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.figures import Figure, seconds
from benchmarks.models import registered, subject
from solvent import Model
from solvent.fields.frames import from_frame

SHAPES = ("Credit card", "HMEQ", "5 fields", "categories and gaps")
ROWS = 100_000


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        catalogue = registered(Path(scratch), SHAPES)
        for shape in SHAPES:
            scorer = catalogue.load(subject(shape).trained.scorer.name)
            frame = (
                subject(shape)
                .frame.select(
                    pl.col(field.name).cast(pl.String if field.categories else pl.Float64)
                    for field in scorer.schema.inputs
                )
                .sample(ROWS, with_replacement=True, seed=0)
            )
            model, rows = Model(catalogue, scorer), from_frame(scorer.schema, frame)
            bare = seconds(lambda scorer=scorer, rows=rows: scorer.score(rows), 7)
            for kind, given in (("Polars", frame), ("pandas", frame.to_pandas())):
                ours = seconds(lambda model=model, given=given: model.score(given), 7)
                work = f"{shape}: `model.score`, {ROWS:,} rows of {kind} (s)"
                yield Figure.ratio(work, ours, "the scorer alone", bare, at_most=1.3)

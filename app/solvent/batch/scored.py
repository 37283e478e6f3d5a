"""The one step that scores a part of a file: for the command line, `/batch`, jobs and Dask."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from solvent.batch.parts import Part, ScoreOptions
from solvent.fields.frames import ids_of, require_columns
from solvent.scoring.results import documents, labelled, table
from solvent.scoring.scorer import Scorer, Scores
from solvent.tables.writing import Format, encode

_EXAMPLES = 3


@dataclass(frozen=True)
class RowCounts:
    scored: int = 0
    warned: int = 0
    failed: int = 0
    examples: tuple[str, ...] = ()
    """The first few errors."""

    @property
    def rows(self) -> int:
        return self.scored + self.failed

    def __add__(self, other: "RowCounts") -> "RowCounts":
        counts = self.scored + other.scored, self.warned + other.warned, self.failed + other.failed
        return RowCounts(*counts, (*self.examples, *other.examples)[:_EXAMPLES])


@dataclass(frozen=True)
class ScoredPart:
    """A part's scores, and the shapes that they can be given."""

    scorer: Scorer
    scores: Scores
    first_row: int
    ids: pl.Series | None
    carried: Sequence[pl.Series] = ()
    decision_ids: pl.Series | None = None
    """Where it goes into the audit trail. A row that was refused has none."""

    @cached_property
    def borrowers(self) -> list[str | None]:
        return [None] * len(self.scores.rows) if self.ids is None else self.ids.to_list()

    @cached_property
    def documents(self) -> list[dict[str, Any]]:
        found = documents(self.scorer, self.scores, self.borrowers)
        if self.decision_ids is None:
            return found
        pairs = zip(self.decision_ids, found, strict=True)
        return [{"decision_id": made, **result} if made else result for made, result in pairs]

    @property
    def counts(self) -> RowCounts:
        faults = self.scores.rows.faults
        warned = sum(bool(w) and row not in faults for row, w in self.scores.warnings.items())
        examples = [
            f"Row {self.first_row + row:,} failed: {faults[row][0]}."
            for row in sorted(faults)[:_EXAMPLES]
        ]
        return RowCounts(len(self.scores.rows) - len(faults), warned, len(faults), tuple(examples))

    def table(self) -> pl.DataFrame:
        results = table(self.scorer, self.scores)
        if self.decision_ids is not None:
            results = results.with_columns(decision_id=self.decision_ids)
        return labelled(results, self.ids, self.carried, self.first_row)


def score_part(scorer: Scorer, options: ScoreOptions, part: Part) -> ScoredPart:
    scores = scorer.score(part.rows(scorer.schema).leading(part.frame.height), options.explain)
    carried = [
        part.frame[name] for name in dict.fromkeys(require_columns(part.frame, options.carry))
    ]
    return ScoredPart(scorer, scores, part.first_row, ids_of(scorer.schema, part.frame), carried)


def encoded_part(
    scorer: Scorer, options: ScoreOptions, kind: Format, part: Part
) -> tuple[bytes, RowCounts]:
    scored = score_part(scorer, options, part)
    return encode(scored.table(), kind, first=part.first_row == 1), scored.counts

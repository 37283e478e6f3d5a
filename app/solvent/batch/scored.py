"""The one step that scores a part of a file: for the command line, `/batch`, jobs and Dask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import polars as pl

from solvent.batch.parts import Part, ScoreOptions, leading
from solvent.fields.frames import ids_of, require_columns
from solvent.scoring.bundle import Bundle
from solvent.scoring.results import documents, labelled, table
from solvent.scoring.scorer import Scorer, Scores
from solvent.tables.writing import Format, encode

if TYPE_CHECKING:
    from solvent.audit.decisions import Origin
    from solvent.store.decisions import DecisionRow

AUDITED_ROWS = 2_000
"""To a part that goes into the audit trail, where a row takes kilobytes."""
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

    @cached_property
    def borrowers(self) -> list[str | None]:
        return [None] * len(self.scores.rows) if self.ids is None else self.ids.to_list()

    @cached_property
    def documents(self) -> list[dict[str, Any]]:
        return documents(self.scorer, self.scores, self.borrowers)

    @property
    def counts(self) -> RowCounts:
        faults = self.scores.rows.faults
        warned = sum(bool(w) and row not in faults for row, w in self.scores.warnings.items())
        examples = [
            f"Row {self.first_row + row:,} failed: {faults[row][0]}."
            for row in sorted(faults)[:_EXAMPLES]
        ]
        return RowCounts(len(self.scores.rows) - len(faults), warned, len(faults), tuple(examples))

    def table(self, audited: bool = False) -> pl.DataFrame:
        results = table(self.scorer, self.scores)
        if audited:
            ids = [document.get("decision_id") for document in self.documents]
            results = results.with_columns(decision_id=pl.Series(ids, dtype=pl.String))
        return labelled(results, self.ids, self.carried, self.first_row)

    def decisions(
        self, records: Sequence[Any], origin: "Origin", batch: str
    ) -> list["DecisionRow"]:
        """Rows for the audit trail. From here on, each document has its `decision_id`."""
        from solvent.audit.decisions import decisions_of  # SQLAlchemy is slow to import

        return decisions_of(
            self.scorer, self.scores, records, self.documents, origin, batch, self.first_row
        )


def score_part(scorer: Scorer, options: ScoreOptions, part: Part) -> ScoredPart:
    scores = scorer.score(leading(part.rows(scorer.schema), part.frame.height), options.explain)
    carried = [
        part.frame[name] for name in dict.fromkeys(require_columns(part.frame, options.carry))
    ]
    return ScoredPart(scorer, scores, part.first_row, ids_of(scorer.schema, part.frame), carried)


def encoded_part(
    scorer: Scorer, options: ScoreOptions, kind: Format, part: Part
) -> tuple[bytes, RowCounts]:
    scored = score_part(scorer, options, part)
    return encode(scored.table(), kind, first=part.first_row == 1), scored.counts


def audited_part(
    scorer: Scorer, options: ScoreOptions, part: Part, origin: "Origin", batch: str
) -> tuple[ScoredPart, list["DecisionRow"]]:
    from solvent.audit.decisions import records_of

    scored = score_part(scorer, options, part)
    scores = scored.scores
    if part.inputs.height > part.frame.height:  # a record's history leaves out refused rows
        scores = replace(scores, rows=part.rows(scorer.schema))
    records = records_of(scorer.schema, part.inputs, scores)[: part.frame.height]
    return scored, scored.decisions(records, origin, batch)


@dataclass(frozen=True)
class Packed:
    """A scorer on its way to another process, which checks it as it would any bundle."""

    files: tuple[tuple[str, bytes], ...]
    name: str
    version: int
    uid: str

    @staticmethod
    @lru_cache(8)
    def of(scorer: Scorer) -> "Packed":
        files = tuple(scorer.bundle.pack().items())
        return Packed(files, scorer.name, scorer.version, scorer.uid)

    def scorer(self) -> Scorer:
        return _unpacked(self)


@lru_cache(4)
def _unpacked(packed: Packed) -> Scorer:
    scorer = Scorer(Bundle.unpack(dict(packed.files)), packed.name, packed.version, packed.uid)
    scorer.verify()
    return scorer

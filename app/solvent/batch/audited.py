"""A scored part, as entries for the audit trail: the one way there for batches and jobs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from solvent.audit.decisions import Origin, about, borrower_of, cells_of, features_of, records_of
from solvent.batch.parts import Part, ScoreOptions
from solvent.batch.scored import ScoredPart, score_part
from solvent.scoring.results import layout
from solvent.scoring.scorer import Scorer
from solvent.store.blocks import Decided, Features, decision_ids, record_text
from solvent.store.borrowers import borrower_key
from solvent.store.decisions import entries_of
from solvent.store.entries import Entry
from solvent.store.retries import for_refused

AUDITED_ROWS = 2_000
"""To a part of a job, which is stored with its result. Other writers wait meanwhile."""


@dataclass(frozen=True)
class AuditedPart:
    scored: ScoredPart
    """With its decisions' ids. The same batch and row always give the same id."""
    entries: list[Entry]
    refused: list[Entry]
    """For a batch of which more is kept than its decisions."""

    @property
    def rows(self) -> range:
        return range(self.scored.first_row, self.scored.first_row + len(self.scored.scores.rows))

    @property
    def labels(self) -> Counter[bool]:
        """The count of decisions, by whether the label is `default`."""
        scores = self.scored.scores
        return Counter(np.delete(scores.default, list(scores.rows.faults)).tolist())


def audited_part(
    scorer: Scorer, options: ScoreOptions, part: Part, origin: Origin, batch: str
) -> AuditedPart:
    scored, schema = score_part(scorer, options, part), scorer.schema
    if schema.needs_history:
        # A record's history leaves out refused rows, which may be in other parts.
        records = records_of(schema, part.inputs, part.rows(schema))[: part.frame.height]
        return audited_records(scored, records, origin, batch, from_file=True)
    features = features_of(schema, part.frame)
    return _audited(scored, features, scored.borrowers, origin, batch, from_file=True)


def audited_records(
    scored: ScoredPart, records: Sequence[Any], origin: Origin, batch: str, from_file: bool = False
) -> AuditedPart:
    texts = pl.Series([record_text(record) for record in records], dtype=pl.String)
    borrowers = [borrower_of(scored.scorer.schema, record) for record in records]
    return _audited(scored, texts, borrowers, origin, batch, from_file)


def _audited(
    scored: ScoredPart,
    inputs: Features | pl.Series,
    borrowers: Sequence[str | None],
    origin: Origin,
    batch: str,
    from_file: bool,
) -> AuditedPart:
    scorer, scores = scored.scorer, scored.scores
    count, refused = len(scores.rows), list(scores.rows.faults)
    rows, keys = scored.first_row + np.arange(count), [b and borrower_key(b) for b in borrowers]
    decided = Decided(
        batch,
        origin.request_id,
        rows,
        pl.Series([None] * count, dtype=pl.String) if scored.ids is None else scored.ids,
        pl.Series(keys, dtype=pl.String),
        cells_of(scores.rows),
        inputs,
        layout(scorer, scores),
        from_file,
    ).take(np.delete(np.arange(count), refused))
    ids = decision_ids(batch, rows)
    return AuditedPart(
        replace(scored, decision_ids=ids.scatter(sorted(refused), None) if refused else ids),
        entries_of(about(scorer, origin), decided),
        for_refused(batch, [borrowers[row] for row in refused]),
    )

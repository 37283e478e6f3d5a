"""A scored part, as decisions for the audit trail."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from solvent.audit.decisions import Origin, decision_of, records_of
from solvent.batch.parts import Part, ScoreOptions
from solvent.batch.scored import ScoredPart, score_part
from solvent.scoring.scorer import Scorer
from solvent.store.decisions import DecisionRow

AUDITED_ROWS = 2_000
"""To a part that goes into the audit trail, where a row takes kilobytes."""


def audited(
    scored: ScoredPart, records: Sequence[Any], origin: Origin, batch: str
) -> tuple[ScoredPart, list[DecisionRow]]:
    """The same batch and row give the same id, so a part of a job can be stored twice."""
    refused, rows = scored.scores.rows.faults, range(len(records))
    ids = [None if row in refused else f"{batch}-{scored.first_row + row:09}" for row in rows]
    scored = replace(scored, decision_ids=ids)
    return scored, [
        decision_of(scored.scorer, scored.scores, row, records[row], scored.documents[row], origin)
        for row in rows
        if row not in refused
    ]


def audited_part(
    scorer: Scorer, options: ScoreOptions, part: Part, origin: Origin, batch: str
) -> tuple[ScoredPart, list[DecisionRow]]:
    scored = score_part(scorer, options, part)
    scores = scored.scores
    if part.inputs.height > part.frame.height:  # a record's history leaves out refused rows
        scores = replace(scores, rows=part.rows(scorer.schema))
    records = records_of(scorer.schema, part.inputs, scores)[: part.frame.height]
    return audited(scored, records, origin, batch)

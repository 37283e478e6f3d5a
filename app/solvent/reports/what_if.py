"""A borrower who is only tried: the result, what would change it, and the PD over time."""

from typing import Any

from solvent.audit.recourse import recourses
from solvent.batch.lifetime import projected_records
from solvent.errors import InputError
from solvent.fields.records import from_records
from solvent.lifetime.plan import LifetimePlan
from solvent.lifetime.results import Projector
from solvent.reports.answer import Answer, PdCurve
from solvent.scoring.forms.cumulative import Cumulative
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer

Json = dict[str, Any]
_MOST_CHANGES = 5


def what_if(scorer: Scorer, record: Json) -> Answer:
    rows = from_records(scorer.schema, [record])
    if rows.faults:
        raise InputError.of(rows.faults[0])
    (result,) = documents(scorer, scorer.score(rows), [None])
    changes = recourses(scorer, record)[:_MOST_CHANGES]
    return Answer(record, result, scorer.bundle, changes, _curve(scorer, record))


def _curve(scorer: Scorer, record: Json) -> PdCurve | None:
    if not isinstance(form := scorer.bundle.form, Cumulative):
        return None
    (part,) = projected_records(Projector(scorer, LifetimePlan()), [record], curves=True)
    pds = part.table["cumulative_pd"].to_list()
    return PdCurve(pds, form.periods_per_year) if pds else None

"""The audit trail."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Response

from solvent.api.access import allow
from solvent.api.dependencies import (
    Service,
)
from solvent.api.documents import Purged, StoredDecision, StoredDecisions
from solvent.api.files import JSON
from solvent.audit.trail import document
from solvent.errors import NotFoundError
from solvent.store.decisions import Purge, Selection, find
from solvent.store.purging import purge
from solvent.store.times import moment

router = APIRouter(tags=["audit trail"])

Borrower = Annotated[str | None, Query(description="The `id` that was sent with the record.")]
Moment = Annotated[str | None, Query(description="A date or a time, ISO 8601; by default in UTC.")]


def _as_stored(document: object) -> Response:
    """An answer is given back byte for byte as it was stored, and so passes through no model."""
    return Response(orjson.dumps(document), media_type=JSON)


@router.get(
    "/v1/decisions",
    summary="Find decisions",
    operation_id="list_decisions",
    responses={200: {"model": StoredDecisions}},
)
@allow("read")
def decisions(
    services: Service,
    borrower: Borrower = None,
    model: str | None = None,
    since: Moment = None,
    before: Moment = None,
    after: Annotated[str | None, Query(description="The last page's `next`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """Oldest first."""
    selection = Selection(
        (), model, borrower, moment(since, "since"), moment(before, "before"), after
    )
    found = list(find(services.database, selection, limit + 1))
    last = found[limit - 1].id if len(found) > limit else None
    return _as_stored({"decisions": [document(d) for d in found[:limit]], "next": last})


@router.get(
    "/v1/decisions/{decision_id}",
    summary="Fetch a decision",
    operation_id="get_decision",
    responses={200: {"model": StoredDecision}},
)
@allow("read")
def decision(services: Service, decision_id: str) -> Response:
    if not (found := list(find(services.database, Selection(ids=[decision_id])))):
        raise NotFoundError("There is no such decision. It may have been purged.")
    return _as_stored(document(found[0]))


@router.delete("/v1/decisions", summary="Purge by borrower or by age", operation_id="purge")
@allow("admin")
def purge_decisions(services: Service, borrower: Borrower = None, before: Moment = None) -> Purged:
    """Also removes the answers kept for retries, shadow scores, outcomes and jobs' files."""
    what = Purge(borrower, moment(before, "before"))
    return Purged(decisions=purge(services.database, what))

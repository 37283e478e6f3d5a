"""The audit trail."""

from dataclasses import replace
from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response

from solvent.api.access import Access, allow
from solvent.api.dependencies import Permitted, Service
from solvent.api.documents import Purged, StoredDecision, StoredDecisions
from solvent.api.files import JSON
from solvent.audit.trail import documents
from solvent.errors import Fault, InputError
from solvent.store.decisions import Cursor, DecisionRow, Selection, cursor_after, fetch, find
from solvent.store.purging import Purge, purge
from solvent.store.times import moment

router = APIRouter(tags=["audit trail"])

Borrower = Annotated[str | None, Query(description="The `id` that was sent with the record.")]
Moment = Annotated[str | None, Query(description="A date or a time, ISO 8601; by default in UTC.")]


async def _exact_query(request: Request) -> None:
    """A condition that was ignored would list, or purge, other decisions than were meant."""
    known = [parameter.name for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            raise InputError.of([Fault(name, f"is not taken here; give {', '.join(known)}")])
        if len(request.query_params.getlist(name)) > 1:
            raise InputError.of([Fault(name, "can be given only once")])


def seen_by(access: Access) -> Selection:
    return Selection(caller=None if access.has("audit") else access.name, among=access.models)


def fetched_by(access: Access) -> Selection:
    """Whoever overrides decisions is given their ids, and need not be able to list them."""
    seen = seen_by(access)
    return replace(seen, caller=None) if access.has("override") else seen


def _fetched(services: Service, access: Permitted, decision_id: str) -> DecisionRow:
    return fetch(services.database, decision_id, fetched_by(access))


Fetched = Annotated[DecisionRow, Depends(_fetched)]


def _as_stored(document: object) -> Response:
    """An answer is given back byte for byte as it was stored, and so passes through no model."""
    return Response(orjson.dumps(document), media_type=JSON)


@router.get(
    "/v1/decisions",
    summary="Find decisions",
    operation_id="list_decisions",
    responses={200: {"model": StoredDecisions}},
    dependencies=[Depends(_exact_query)],
)
@allow("score", "audit")
def decisions(
    services: Service,
    access: Permitted,
    borrower: Borrower = None,
    model: str | None = None,
    since: Moment = None,
    before: Moment = None,
    after: Annotated[str | None, Query(description="A page's `next` or `cursor`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """In the order in which they were stored: the key's own or, with `audit`, everyone's."""
    selection = replace(
        seen_by(access),
        model=model,
        borrower=borrower,
        since=moment(since, "since"),
        before=moment(before, "before"),
    )
    start = cursor_after(services.database, after, selection) if after else Cursor()
    found = list(find(services.database, replace(selection, after=start), limit + 1))
    page = found[:limit]
    cursor = str(page[-1].cursor if page else start)
    more = cursor if len(found) > limit else None
    shown = [*documents(services.database, page)]
    return _as_stored({"decisions": shown, "next": more, "cursor": cursor})


@router.get(
    "/v1/decisions/{decision_id}",
    summary="Fetch a decision",
    operation_id="get_decision",
    responses={200: {"model": StoredDecision}},
)
@allow("score", "audit", "override")
def decision(services: Service, decision: Fetched) -> Response:
    """As it was answered, with its overrides, the action that stands, and its outcome."""
    return _as_stored(next(documents(services.database, [decision])))


@router.delete(
    "/v1/decisions",
    summary="Purge by borrower or by age",
    operation_id="purge",
    dependencies=[Depends(_exact_query)],
)
@allow("admin")
def purge_decisions(
    services: Service, access: Permitted, borrower: Borrower = None, before: Moment = None
) -> Purged:
    """Also removes what is kept for retries, shadow scores, outcomes and jobs' files."""
    what = Purge(borrower, moment(before, "before"))
    return Purged(decisions=purge(services.database, what, access.name))

"""What follows a decision: a person's override, and the applicant's notice."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from solvent.api.access import allow
from solvent.api.decisions import Fetched
from solvent.api.dependencies import Permitted, Service
from solvent.audit.notices import notice_of
from solvent.reports import PAGE_HEADERS
from solvent.reports.html import render
from solvent.store import overrides
from solvent.store.overrides import Override, Ruling

router = APIRouter(tags=["audit trail"])


@router.post(
    "/v1/decisions/{decision_id}/overrides",
    summary="Override a decision",
    operation_id="override",
    status_code=201,
)
@allow("override")
def override(services: Service, access: Permitted, decision: Fetched, ruling: Ruling) -> Override:
    """The decision stays as it was stored. Of several overrides, the last counts."""
    return overrides.record(services.database, decision, ruling, access.name)


@router.get(
    "/v1/decisions/{decision_id}/notice",
    summary="Write a decision's notice to the applicant",
    operation_id="get_notice",
    response_class=HTMLResponse,
)
@allow("score", "audit", "override")
def notice(services: Service, decision: Fetched) -> HTMLResponse:
    """The action after any override, its reasons, and a change that would have altered it."""
    found = notice_of(services.database, decision, services.models.by_uid)
    page = render("notice.html", notice=found)
    return HTMLResponse(page, headers=PAGE_HEADERS | {"Cache-Control": "no-store"})

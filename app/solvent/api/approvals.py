"""Signing a version off."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from solvent.api.access import ForbiddenError, allow
from solvent.api.dependencies import Permitted, Service
from solvent.store import approvals, keys
from solvent.store.approvals import Approval, SignOff

router = APIRouter(tags=["inventory"])


class VersionSignOff(SignOff):
    version: int = Field(ge=1, lt=10**9, strict=True)


class Approvals(BaseModel):
    required: bool = Field(description="Whether this service serves only approved versions.")
    approvals: list[Approval]


@router.post(
    "/v1/models/{name}/approvals",
    summary="Approve a version",
    operation_id="approve",
    status_code=201,
)
@allow("approve")
def approve(services: Service, access: Permitted, name: str, said: VersionSignOff) -> Approval:
    """It moves no alias. If the version is the champion, it is served within a few seconds."""
    if access.name == keys.LOCAL:
        raise ForbiddenError(
            "An approval takes a key. Make one with `solvent keys create NAME --scope approve`."
        )
    uid, comment = services.models.for_review(name, said.version).uid, SignOff(comment=said.comment)
    return approvals.record(services.database, name, said.version, uid, access.name, comment)


@router.get(
    "/v1/models/{name}/approvals",
    summary="List a model's approvals",
    operation_id="list_approvals",
)
@allow("read", "audit", "approve")
def history(services: Service, name: str) -> Approvals:
    """The oldest first."""
    found = approvals.history(services.database, name)
    return Approvals(required=services.settings.require_approval, approvals=found)

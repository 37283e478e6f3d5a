"""Large files, scored in the background."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import Caller, Permitted, Scoring, Served, Service, link
from solvent.api.documents import Document, ModelVersion
from solvent.api.files import FORMATS, TABLES, accepted, chunks_of
from solvent.api.recording import earlier, replayed, retry_of, winner
from solvent.batch import job_files
from solvent.errors import ConflictError, NotFoundError, UnavailableError
from solvent.store import jobs, retries
from solvent.store.jobs import Job, State
from solvent.tables.writing import require_fits

router = APIRouter(tags=["jobs"])


class JobStatus(Document):
    id: str
    caller: str = Field(description="The name of the key that sent it.")
    model: ModelVersion
    created: datetime
    state: State
    sha256: str = Field(description="Of the file that was sent; empty after a purge.")
    progress: float = Field(description="From 0 to 1; an estimate until the job is done.")
    scored: int
    warned: int
    failed: int = Field(description="Rows with an `error`.")
    notes: list[str] = Field(description="What the reader skipped or assumed.")
    error: str | None = Field(description="Why the whole job failed.")
    result: str | None = Field(description="Where to download it, once the job is done.")


class Jobs(Document):
    jobs: list[JobStatus]


def own_job(services: Service, access: Permitted, id: str) -> Job:
    job = jobs.find(services.database, id) if id.isalnum() else None
    if job and access.reaches(job.model) and (job.caller == access.name or access.has("admin")):
        return job
    raise NotFoundError("There is no such job. A job is seen by its own key, and by admins.")


OwnJob = Annotated[Job, Depends(own_job)]


@router.post(
    "/v1/models/{name}/jobs",
    summary="Score a large file in the background",
    operation_id="submit_job",
    status_code=202,
    responses={202: {"model": JobStatus}},
    openapi_extra=openapi.operation(
        openapi.IDEMPOTENCY,
        content=openapi.FILE,
    ),
)
@allow("score", body=limits.JOB_BYTES)
async def submit(
    request: Request, services: Service, scorer: Served, options: Scoring, origin: Caller
) -> Response:
    """Once this is answered, the job survives a crash. `Location` says where to watch it."""
    database = services.database
    upload = await run_in_threadpool(job_files.JobUpload, database, scorer, options, origin)
    taken = False
    try:
        async for chunk in chunks_of(request):
            await run_in_threadpool(upload.write, chunk)
        digest = await run_in_threadpool(upload.finish)
        retry = await retry_of(request, digest)
        if first := await earlier(services, retry):
            return replayed(first)
        await run_in_threadpool(upload.queue)
        job = upload.job
        place = {"location": link(request, f"/v1/jobs/{job.id}")}
        ours = Response(_status(request, job).model_dump_json(), 202, place, "application/json")
        if retry:
            kept = retries.for_answer(
                job.caller, job.id, retry, 202, ours.headers, bytes(ours.body)
            )
            if not await services.recorder.record(kept):
                return replayed(await winner(services, retry))
        taken = True
        return ours
    finally:
        if not taken:
            with suppress(UnavailableError):
                await run_in_threadpool(jobs.withdraw, database, upload.job.id)
        services.jobs.wake()


@router.get("/v1/jobs", summary="List jobs", operation_id="list_jobs")
@allow("score")
def listed(
    request: Request,
    services: Service,
    access: Permitted,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Jobs:
    """The key's own or, for an admin, everyone's. Those that have not ended come first."""
    caller = None if access.has("admin") else access.name
    found = jobs.latest(services.database, caller, access.models, limit)
    return Jobs(jobs=[_status(request, job) for job in found])


@router.get("/v1/jobs/{id}", summary="A job's state and progress", operation_id="job")
@allow("score")
def watch(request: Request, job: OwnJob) -> JobStatus:
    return _status(request, job)


@router.delete(
    "/v1/jobs/{id}", summary="Cancel a job, or delete its result", operation_id="cancel_job"
)
@allow("score")
def cancel(request: Request, services: Service, access: Permitted, job: OwnJob) -> JobStatus:
    """A cancelled job leaves no decisions. Those of a job that was done stay in the audit trail."""
    jobs.withdraw(services.database, job.id)
    services.jobs.wake()
    return _status(request, own_job(services, access, job.id))


@router.get(
    "/v1/jobs/{id}/result",
    summary="A job's result, in the type that Accept names",
    operation_id="job_result",
    response_class=Response,
    responses={200: {"content": TABLES}},
)
@allow("score")
def download(request: Request, services: Service, job: OwnJob) -> Response:
    media = accepted(request, list(FORMATS))
    if job.state != "done":
        raise ConflictError(f"There is no result: the job's state is {job.state}.")
    kind = FORMATS[media]
    require_fits(job.scored + job.failed, kind)
    name = {"content-disposition": f'attachment; filename="{job.id}.{kind}"'}
    if kind == "xlsx":  # written cell by cell, in Python
        content = services.workers.call(job_files.whole_result, job.id, kind)
        return Response(content, headers=name, media_type=media)
    return StreamingResponse(job_files.result(services.database, job.id, kind), 200, name, media)


def _status(request: Request, job: Job) -> JobStatus:
    return JobStatus(
        id=job.id,
        caller=job.caller,
        model=ModelVersion(name=job.model, version=job.version),
        created=datetime.fromtimestamp(job.created, UTC),
        state=job.state,
        sha256=job.sha256,
        progress=(job.scored + job.failed) / max(job.expected, 1),
        scored=job.scored,
        warned=job.warned,
        failed=job.failed,
        notes=job.notes.splitlines(),
        error=job.error,
        result=link(request, f"/v1/jobs/{job.id}/result") if job.state == "done" else None,
    )

"""Large files, scored in the background."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.documents import Document, ModelVersion
from solvent.api.files import CARRY, FORMATS, READING, TABLES, accepted, options_of
from solvent.api.recording import earlier_answer, origin_of, recorded
from solvent.api.requests import chunks_of, database_of, scorer_for
from solvent.batch import job_files
from solvent.batch.jobs import JobRunner
from solvent.errors import ConflictError, NotFoundError, UnavailableError
from solvent.store import jobs
from solvent.store.jobs import Job, State
from solvent.tables.writing import require_fits

router = APIRouter(tags=["jobs"])


class JobStatus(Document):
    id: str
    model: ModelVersion
    created: datetime
    state: State
    sha256: str = Field(description="Of the file that was sent.")
    progress: float = Field(description="From 0 to 1; an estimate until the job is done.")
    scored: int
    warned: int
    failed: int = Field(description="Rows with an `error`.")
    notes: list[str] = Field(description="What the reader skipped or assumed.")
    error: str | None = Field(description="Why the whole job failed.")
    result: str | None = Field(description="Where to download it, once the job is done.")


@contextmanager
def running(app: FastAPI) -> Iterator[None]:
    with closing(JobRunner(app.state.database)) as app.state.jobs:
        yield


@router.post(
    "/v1/models/{name}/jobs",
    summary="Score a large file in the background",
    operation_id="submit_job",
    status_code=202,
    responses={202: {"model": JobStatus}},
    openapi_extra=openapi.operation(
        *(openapi.EXPLAIN, openapi.VERSION, openapi.IDEMPOTENCY, CARRY, *READING),
        content=openapi.FILE,
    ),
)
@allow("score", body=limits.JOB_BYTES)
async def submit(request: Request) -> Response:
    """Once this is answered, the job survives a crash. `Location` says where to watch it."""
    scorer, options, database = await scorer_for(request), options_of(request), database_of(request)
    upload = await run_in_threadpool(
        job_files.Upload, database, scorer, options, origin_of(request)
    )
    taken = False
    try:
        async for chunk in chunks_of(request):
            await run_in_threadpool(upload.write, chunk)
        digest = await run_in_threadpool(upload.finish)
        if first := await earlier_answer(request, digest):
            return first
        await run_in_threadpool(upload.queue)
        place = {"location": f"/v1/jobs/{upload.job.id}"}
        ours = Response(_status(upload.job).model_dump_json(), 202, place, "application/json")
        response = await recorded(request, digest, ours, [])
        taken = response is ours
        return response
    finally:
        if not taken:
            with suppress(UnavailableError):
                await run_in_threadpool(jobs.withdraw, database, upload.job.id)
        request.app.state.jobs.wake()


@router.get("/v1/jobs/{id}", summary="A job's state and progress", operation_id="job")
@allow("score")
def watch(request: Request, id: str) -> JobStatus:
    return _status(_own(request, id))


@router.delete(
    "/v1/jobs/{id}", summary="Cancel a job, or delete its result", operation_id="cancel_job"
)
@allow("score")
def cancel(request: Request, id: str) -> JobStatus:
    """A cancelled job leaves no decisions. Those of a job that was done stay in the audit trail."""
    jobs.withdraw(database_of(request), _own(request, id).id)
    request.app.state.jobs.wake()
    return _status(_own(request, id))


@router.get(
    "/v1/jobs/{id}/result",
    summary="A job's result, in the type that Accept names",
    operation_id="job_result",
    response_class=Response,
    responses={200: {"content": TABLES}},
)
@allow("score")
def download(request: Request, id: str) -> Response:
    job, media = _own(request, id), accepted(request, list(FORMATS))
    if job.state != "done":
        raise ConflictError(f"There is no result: the job's state is {job.state}.")
    kind = FORMATS[media]
    require_fits(job.scored + job.failed, kind)
    name = {"content-disposition": f'attachment; filename="{job.id}.{kind}"'}
    if kind == "xlsx":  # written cell by cell, in Python
        content = request.app.state.workers.call(job_files.whole_result, job.id, kind)
        return Response(content, headers=name, media_type=media)
    return StreamingResponse(job_files.result(database_of(request), job.id, kind), 200, name, media)


def _own(request: Request, job_id: str) -> Job:
    job = jobs.find(database_of(request), job_id) if job_id.isalnum() else None
    if job is None or job.caller != origin_of(request).caller:
        raise NotFoundError("There is no such job. A job is seen only by the key that sent it.")
    return job


def _status(job: Job) -> JobStatus:
    return JobStatus(
        id=job.id,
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
        result=f"/v1/jobs/{job.id}/result" if job.state == "done" else None,
    )

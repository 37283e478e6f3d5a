"""Many borrowers or banks in one call."""

from uuid import uuid4

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from solvent.api import openapi
from solvent.api.documents import Batch
from solvent.api.requests import (
    file_of,
    json_response,
    media_type,
    parse_json,
    scorer_for,
    wants_explanation,
)
from solvent.errors import Fault, InputError
from solvent.fields.frames import from_frame, id_column
from solvent.fields.records import from_records, record_id
from solvent.scoring.results import documents, score_frame
from solvent.scoring.scorer import Scorer
from solvent.tables.reading import read_table

router = APIRouter(tags=["any model"])


def _body(scorer: Scorer | None = None) -> openapi.Json:
    records = {"type": "array", "items": openapi.record_reference(scorer)}
    schema = {"type": "object", "properties": {"records": records}, "required": ["records"]}
    example = {"example": {"records": [openapi.example_record(scorer.schema)]}} if scorer else {}
    return {"application/json": {"schema": schema, **example}}


BODIES = {"batch": _body}


@router.post(
    "/v1/models/{name}/batch",
    summary="Score JSON records or a file",
    operation_id="batch",
    responses={200: {"model": Batch, "content": {"text/csv": {}}}},
    openapi_extra=openapi.operation(
        openapi.EXPLAIN, openapi.VERSION, content=_body() | openapi.FILE
    ),
)
async def batch(request: Request) -> Response:
    """A row that cannot be scored gets an `error`, and the others are scored, in order."""
    scorer, explain = await scorer_for(request), wants_explanation(request)
    body, accept = await file_of(request), request.headers.get("accept", "")

    def answer() -> Response:
        if media_type(request) == "application/json":
            document = parse_json(body)
            records = document.get("records") if isinstance(document, dict) else None
            if not isinstance(records, list):
                raise InputError.of([Fault("records", "is required: a list of records")])
            rows, ids = from_records(scorer.schema, records), [record_id(r) for r in records]
        else:
            frame = read_table(body, schema=scorer.schema)
            if "application/json" not in accept:
                return Response(
                    score_frame(scorer, frame, explain).write_csv(), media_type="text/csv"
                )
            column = id_column(scorer.schema, frame)
            rows = from_frame(scorer.schema, frame)
            ids = frame[column].cast(str).to_list() if column else [None] * frame.height
        results = documents(scorer, scorer.score(rows, explain), ids)
        stamped = [r if "error" in r else {"decision_id": str(uuid4()), **r} for r in results]
        return json_response({"results": stamped})

    return await run_in_threadpool(answer)

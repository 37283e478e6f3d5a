import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from solvent.store.decisions import Selection, find

SCORE = "/v1/models/mortgage/score"


@pytest.fixture
def record(mortgage):
    return {"id": "00123", "features": mortgage.scorer.schema.example}


def stored(service, **selection):
    return list(find(service.app.state.database, Selection(**selection)))


def test_a_decision_is_stored_as_it_was_asked_and_answered(service, record, mortgage):
    record["features"] |= {"region": "atlantis", "income": None, "unused": 10**30}
    response = service.post(SCORE, json=record, headers={"x-request-id": "loan-7"})
    (decision,) = stored(service, borrower="00123")
    assert (json.loads(decision.input), decision.output) == (record, response.text)
    assert (decision.model, decision.version, decision.caller) == ("mortgage", 1, "local")
    assert decision.request_id == response.headers["x-request-id"] == "loan-7"
    assert decision.pd == response.json()["pd"]
    cells = dict(zip(mortgage.scorer.schema.names, np.frombuffer(decision.cells), strict=True))
    assert (cells["region"], cells["age"]) == (-1, record["features"]["age"])
    assert np.isnan(cells["income"])


@pytest.mark.parametrize("borrower", ["a\0b", "".join(map(chr, range(0x4E00, 0x5E00)))], ids=len)
def test_any_id_can_be_stored_and_found(service, record, borrower):
    assert service.post(SCORE, json=record | {"id": borrower}).json()["id"] == borrower
    assert len(stored(service, borrower=borrower)) == 1


def test_retries_get_the_first_answer(service, record):
    def send(body=record):
        return service.post(SCORE, json=body, headers={"idempotency-key": "once"})

    with ThreadPoolExecutor(8) as pool:
        answers = [call.result() for call in [pool.submit(send) for _ in range(16)]]
    assert {answer.text for answer in answers} == {d.output for d in stored(service)}
    assert len(stored(service)) == 1
    assert sum("idempotent-replayed" in answer.headers for answer in answers) == 15
    assert send(record | {"id": "other"}).json()["errors"][0]["field"] == "Idempotency-Key"

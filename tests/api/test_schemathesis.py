"""Requests generated from the OpenAPI document, valid and not, against the service in-process."""

import pytest
import requests
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from solvent.api.application import create_app
from solvent.api.documents import Batch, Decision, Refusal, StoredDecision
from solvent.api.openapi import example_record
from solvent.settings import Settings


def test_no_request_gets_a_500_and_every_answer_is_as_documented(catalogue, tmp_path):
    own = Settings(home=catalogue.settings.home, database_url=f"sqlite:///{tmp_path}/solvent.db")
    failures = {}
    with TestClient(create_app(own), "http://127.0.0.1", raise_server_exceptions=False) as client:
        document = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
        operations = [found.ok() for found in document.get_all_operations()]
        for operation in operations:
            _try(operation, client, failures)
    assert len(operations) > 10
    assert not failures


def _try(operation, client, failures):
    @settings(
        max_examples=12,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=HealthCheck,
    )
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
    def call(case):
        # Most generated names would only meet a 404.
        if "name" in (case.path_parameters or {}) and len(str(case.query)) % 4:
            case.path_parameters["name"] = "mortgage"
        sent = case.as_transport_kwargs(base_url="http://127.0.0.1")
        built = requests.Request(**sent).prepare()
        headers = {name: value.encode("latin-1") for name, value in built.headers.items()}
        response = client.request(built.method, built.url, content=built.body, headers=headers)
        if response.status_code >= 500:
            failures[operation.label] = (response.status_code, sent)
        try:
            operation.validate_response(response, case=case)
        except BaseExceptionGroup as group:
            failures[operation.label] = [str(error)[:500] for error in group.exceptions]
        except AssertionError as error:
            failures[operation.label] = str(error)[:500]

    call()


@pytest.mark.parametrize("query", ["", "?explain=false"])
@pytest.mark.parametrize("name", ["mortgage", "bank"])
def test_answers_that_are_written_by_hand_fit_their_models(client, name, query):
    record, root = (
        example_record(client.app.state.services.models.champion(name).schema),
        f"/v1/models/{name}",
    )
    one = Decision.model_validate_json(
        client.post(f"{root}/score{query}", json=record).content, strict=True
    )
    assert (one.shap is None) == bool(query)
    batch = client.post(f"{root}/batch{query}", json={"records": [record, {}]})
    kinds = [
        type(result) for result in Batch.model_validate_json(batch.content, strict=True).results
    ]
    assert kinds == [Decision, Refusal]
    stored = client.get(f"/v1/decisions/{one.decision_id}")
    assert StoredDecision.model_validate_json(stored.content, strict=True).output == one

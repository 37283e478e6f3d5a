"""Requests generated from the OpenAPI document, valid and not, against the service in-process."""

import requests
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from solvent.api.application import create_app
from solvent.settings import Settings


def test_no_request_gets_a_500(catalogue, tmp_path):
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

    call()

"""What generators of clients need from the OpenAPI document."""

from collections import Counter

import pytest


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def test_no_two_schemas_or_operations_share_a_name(document):
    schemas = document["components"]["schemas"]
    names = [schema.get("title", name) for name, schema in schemas.items()]
    names += [f"{r['operationId']}()" for path in document["paths"].values() for r in path.values()]
    counts = Counter(name.replace("_", "").lower() for name in names)
    assert [name for name, count in counts.items() if count > 1] == []


def test_bodies_are_of_the_types_that_every_generator_knows(document):
    bodies = [r.get("requestBody") for path in document["paths"].values() for r in path.values()]
    assert {kind for body in bodies if body for kind in body["content"]} == {
        "application/json",
        "application/octet-stream",
        "multipart/form-data",
    }


def test_each_model_has_typed_fields(client):
    features = client.get("/openapi.json").json()["components"]["schemas"]["mortgage_features"]
    assert features["properties"]["age"]["type"] == ["number", "null"]
    assert features["properties"]["age"]["minimum"] == 18
    assert "south" in features["properties"]["region"]["description"]
    assert set(features["required"]) == set(features["properties"])

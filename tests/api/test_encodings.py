"""HTTP as callers and proxies really speak it: charsets, compression and prefixes."""

import gzip
import io
import json
import zipfile

import polars as pl
import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.api.unpacking import unpacked_size
from solvent.limits import MB

MODEL = "/v1/models/mortgage"
AS_JSON = {"accept": "application/json"}


@pytest.fixture
def record(mortgage):
    return {"id": "Łukasz", "features": mortgage.scorer.schema.example}


def table_of(record, ids):
    return pl.DataFrame([{"id": id, **record["features"]} for id in ids])


@pytest.mark.parametrize("charset", ["windows-1250", "ISO-8859-2", "utf-16"])
def test_a_stated_charset_is_honoured(client, mortgage, record, charset):
    table = table_of(record, ["Łukasz", "Śliwa"]).rename({"id": mortgage.scorer.schema.id_column})
    file, kind = table.write_csv().encode(charset), f'text/csv; charset="{charset}"'
    for sent in (
        {"content": file, "headers": AS_JSON | {"content-type": kind}},
        {"files": {"file": ("a.csv", file, kind)}, "headers": AS_JSON},
    ):
        results = client.post(f"{MODEL}/batch", **sent).json()["results"]
        assert [result["id"] for result in results] == ["Łukasz", "Śliwa"]


def test_gzipped_json_is_decoded(client, record):
    expected = client.post(f"{MODEL}/score", json=record).json()["pd"]
    headers = {"content-type": "application/json", "content-encoding": "gzip"}

    def post(route, document, headers=headers):
        body = gzip.compress(json.dumps(document).encode())
        return client.post(f"{MODEL}/{route}", content=body, headers=headers)

    assert post("score", record).json()["pd"] == expected
    assert post("stress", record).status_code == 200
    for stated in (headers, {}):
        assert post("batch", {"records": [record]}, stated).json()["results"][0]["pd"] == expected
    assert post("score", record | {"padding": " " * MB}).status_code == 413
    cut_short = gzip.compress(json.dumps(record).encode())[:-9]
    assert "gzip" in client.post(f"{MODEL}/score", content=cut_short, headers=headers).text


@pytest.mark.parametrize(
    "headers", [{"content-encoding": "br"}, {"content-type": "text/csv; charset=klingon"}]
)
def test_what_cannot_be_decoded_is_refused_as_such(client, headers):
    assert client.post(f"{MODEL}/batch", content=b"a,b\n1,2", headers=headers).status_code == 415


def test_a_file_is_measured_as_it_will_be_once_unpacked():
    text, archive, parquet = b"x" * (3 * MB), io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packing:
        packing.writestr("a.csv", text)
    pl.DataFrame({"a": [f"{k:01024}" for k in range(3 * 1024)]}).write_parquet(parquet)
    for body in (text, gzip.compress(text), archive.getvalue(), parquet.getvalue()):
        assert unpacked_size(body, 10 * MB) == pytest.approx(3 * MB, rel=0.01)
    assert unpacked_size(gzip.compress(text * 10), 5 * MB) == 6 * MB
    assert unpacked_size(b"PAR1 is no table", MB) == 16


def test_uploads_share_a_bound_on_their_unpacked_size(catalogue, record):
    def post(megabytes):
        file = table_of(record, ["x" * 30_000] * 35 * megabytes).write_csv().encode()
        return service.post(f"{MODEL}/scenarios", content=gzip.compress(file))

    app = create_app(catalogue.settings.model_copy(update={"max_unpacked_mb": 4}))
    with TestClient(app, base_url="http://127.0.0.1") as service:
        assert post(5).status_code == 413
        with app.state.services.memory.holding(3 * MB):
            busy = post(2)
            assert (busy.status_code, busy.headers["retry-after"]) == (503, "1")
            assert service.post(f"{MODEL}/batch", json={"records": [record]}).status_code == 200
        assert [post(3).status_code for _ in range(2)] == [200, 200]

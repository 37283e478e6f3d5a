import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.monitoring.coding import read_outcomes
from solvent.scoring.target import Target
from solvent.store.purging import Purge, purge
from tests.monitoring.trail import loans, marked, store

URL = "/v1/models/mortgage/outcomes"


@pytest.fixture
def trail(service):
    """Store decisions of the served model."""
    state = service.app.state.services
    return lambda frame, day: store(state.database, state.models.champion("mortgage"), frame, day)


def post(service, *sent):
    answer = service.post(URL, json={"outcomes": sent})
    assert answer.status_code == 200, answer.text
    return {key: count for key, count in answer.json().items() if count}


def stored(service):
    return marked(service.app.state.services.database, "outcome")


def test_outcomes_are_added_corrected_withdrawn_and_purged(service):
    example = service.app.state.services.models.champion("mortgage").schema.example
    a, b = (
        service.post("/v1/models/mortgage/score", json={"id": i, "features": example}).json()[
            "decision_id"
        ]
        for i in ("007", "7")
    )
    first = {"decision_id": a, "default": True}, {"id": 7, "default": None}
    assert post(service, *first) == {"added": 1, "unknown": 1}
    assert post(service, *first) == {"unchanged": 1, "unknown": 1}
    assert stored(service) == {a: 1}
    later = {"id": " 007", "default": 0}, {"id": 7, "default": "yes"}
    assert post(service, *later) == {"corrected": 1, "added": 1}
    assert post(service, {"id": "007", "default": None}) == {"unknown": 1}
    assert stored(service) == {a: 0, b: 1}
    assert post(service, {"id": "007", "default": "withdrawn"}) == {"corrected": 1}
    assert stored(service) == {a: None, b: 1}
    purge(service.app.state.services.database, Purge(borrower="7"), "test")
    assert stored(service) == {a: None}


def test_a_borrower_scored_in_several_months_needs_a_period(service, trail):
    days = "2025-01-05", "2025-01-31T23:59:59", "2025-02-01", "2025-04-01"
    ids = [trail(loans(1, 0), day)[0].id for day in days]
    receipt = post(service, {"id": "00001", "default": 0})
    assert "several months" in receipt["reasons"][0]["reason"]
    post(service, {"id": "00001", "period": "2025-01", "default": 0})
    assert stored(service) == dict.fromkeys(ids[:2], 0)
    post(service, {"id": "00001", "period": "2025-01-05", "default": 1})
    post(service, {"id": "00001", "period": "2025Q2", "default": 1})
    assert stored(service) == {ids[0]: 1, ids[1]: 0, ids[3]: 1}


def test_what_matches_nothing_is_listed_and_the_rest_is_kept(service, trail):
    first, second = trail(loans(2, 0), "2025-01-05")
    receipt = post(
        service,
        {"id": "nobody\0", "default": 1},
        {"decision_id": first.id, "id": "00002", "default": 1},
        {"id": "00001", "period": "2024", "default": 1},
        {"default": 1},
        {"decision_id": second.id, "default": 1},
    )
    assert (receipt["unmatched"], [one["row"] for one in receipt["reasons"]]) == (4, [1, 2, 3, 4])
    other = service.post(
        "/v1/models/bank/outcomes", json={"outcomes": [{"id": "00001", "default": 1}]}
    )
    assert other.json()["unmatched"] == 1
    assert stored(service) == {second.id: 1}


def test_a_faulty_request_stores_nothing(service, trail):
    (made,), good = trail(loans(1, 0), "2025-01-05"), {"id": "00001", "default": 0}
    for faulty, words in (
        ({"decision_id": made.id, "default": 1}, "Rows 1 and 2 give different"),
        ({"id": "x", "default": 2}, "row 2, default"),
        ({"id": "x", "default": [1]}, "row 2, default"),
        ({"id": "x", "defualt": 1}, "row 2"),
        ({"id": 1.5, "default": 1}, "row 2, id"),
        ({"id": "x", "default": 1, "period": "soon"}, "not a period"),
    ):
        answer = service.post(URL, json={"outcomes": [good, faulty]})
        assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text
    assert service.post(URL, json=[good]).status_code == 422
    assert "no column of outcomes" in service.post(URL, content="id,bad\n1,1\n").text
    assert "'loan_id'" in service.post(URL, content="client,default\n1,1\n").text
    assert stored(service) == {}


def test_a_file_over_http_and_from_the_command_line(service, trail, solvent, tmp_path):
    ids = [made.id for made in trail(loans(3, 0), "2025-01-05")]
    upload = {"file": ("o.csv", b"Loan_ID;Default\r\n00001;No\r\n00002;Yes\r\n00003;\r\n")}
    assert service.post(URL, files=upload).json()["added"] == 2
    assert stored(service) == {ids[0]: 0, ids[1]: 1}

    untyped = service.post(URL, content='{"outcomes": [{"id": "00002", "default": 1}]}').json()
    titled = service.post(URL, content="Q1 book\n\nid,default\n00002,1\n").json()
    assert (untyped["unchanged"], titled["unchanged"], titled["notes"][0][:7]) == (1, 1, "Skipped")

    (file := tmp_path / "o.csv").write_text(f"decision_id,default\n{ids[0]},1\n{ids[2]},0\nx,0\n")
    ran = solvent("outcomes", "mortgage", file)
    assert (ran.status, ran.out[:21], "row 3" in ran.err) == (0, "1 added, 1 corrected,", True)
    assert stored(service) == {ids[0]: 1, ids[1]: 1, ids[2]: 0}
    file.write_text("id,default\n1,0\n")
    assert solvent("outcomes", "mortgage", file).status == 1


def test_the_training_file_s_own_coding_holds():
    def target(bad, good):
        return Target(column="y", positive=[bad], negative=[good])

    for values, coding in (
        (["2", "1", None], ("2", "1")),
        (["1", "2", "pending"], ("1", "2")),
        (["0", "1.0", "NA"], ("0", "1")),
        (["Yes", "false", ""], ("1", "0")),
    ):
        np.testing.assert_array_equal(
            read_outcomes(pl.Series(values), target(*coding)), [1, 0, np.nan]
        )
    for values, coding in ((["2", "0"], ("2", "1")), (["1", "2"], ("1", "0"))):
        with pytest.raises(InputError, match="row 2"):
            read_outcomes(pl.Series(values), target(*coding))

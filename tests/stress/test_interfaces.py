import json

import polars as pl
import pytest

from solvent.api.scenarios import StressResults
from solvent.api.stress import Advice
from solvent.samples import SAMPLES

BANKS = SAMPLES["bank"](rows=1200, seed=1).frame.filter(year=2024)
PLAN = {"scenarios": [{"name": "thin", "shift": {"tier1_capital": -2}}], "top": 5}
URL = "/v1/models/bank/scenarios"


@pytest.mark.parametrize("name", ["bank", "mortgage"])
@pytest.mark.parametrize(("action", "shape"), [("stress", Advice), ("scenarios", StressResults)])
def test_the_examples_work_unedited_and_answer_as_documented(client, name, action, shape):
    path = f"/v1/models/{name}/{action}"
    route = client.get("/openapi.json").json()["paths"][path]["post"]
    example = route["requestBody"]["content"]["application/json"]["example"]
    assert shape.model_validate(client.post(path, json=example).json()).model.name == name


def test_records_a_raw_file_and_an_upload_agree(client):
    records = [{"id": row["bank_id"], "features": row} for row in BANKS.drop("default").to_dicts()]
    text, plan = BANKS.write_csv(), json.dumps(PLAN)
    answer = client.post(URL, json=PLAN | {"records": records}).json()
    assert answer["scenarios"][0]["to_distressed"]
    assert client.post(URL, content=text, params={"plan": plan}).json() == answer
    assert client.post(URL, files={"file": text}, data={"plan": plan}).json() == answer
    assert client.post(URL, content=json.dumps(PLAN | {"records": records})).json() == answer
    rows = client.post(URL, content=text, params={"plan": plan}, headers={"accept": "text/csv"})
    assert pl.read_csv(rows.content)["thin:pd"].count() == BANKS.height


def test_a_file_is_read_for_the_model_and_the_loss_and_nothing_else(client):
    def answer(frame, lgd, **form):
        plan = json.dumps(PLAN | {"exposure": "lent", "lgd": lgd})
        return client.post(URL, content=frame.write_csv(**form), params={"plan": plan}).json()

    clean = answer(BANKS.with_columns(lent=1200), 0.45)
    saved = BANKS.with_columns(lent=pl.lit("1.200")).rename(lambda c: c.replace("_", " ").title())
    assert answer(saved, "45%", separator=";", decimal_comma=True) == clean
    unused = BANKS.with_columns(lent=1200, a=pl.lit("1,234"), b=pl.lit("1,5"))
    assert answer(unused, 0.45) == clean


def test_a_carried_column_stays_with_its_entity(client):
    named = BANKS.drop("default").with_columns(name="Bank " + pl.col("bank_id"), area=pl.lit("07"))
    plan = PLAN | {"carry": ["name", "area"]}
    file = {"content": named.write_csv(), "params": {"plan": json.dumps(plan)}}
    records = [{"id": row["bank_id"], "features": row} for row in named.to_dicts()]
    answer = client.post(URL, **file).json()
    assert client.post(URL, json=plan | {"records": records}).json() == answer
    first = StressResults.model_validate(answer).watch_list[0]
    assert first.carried == {"name": f"Bank {first.id}", "area": "07"}
    table = client.post(URL, **file, headers={"accept": "text/csv"}).content
    rows = pl.read_csv(table, infer_schema=False)
    assert rows.columns[:4] == ["rank", "id", "name", "area"]
    assert (rows["name"] == "Bank " + rows["id"]).all()
    file["content"] = named.rename({"area": "grade"}).write_csv()
    file["params"]["plan"] = json.dumps({"carry": ["grade"]})
    assert "name of a result" in client.post(URL, **file, headers={"accept": "text/csv"}).text


def test_the_commonest_warning_is_spelled_out(client):
    fractions = BANKS.with_columns(pl.col("cost_to_income") / 100).write_csv()
    notes = client.post(URL, content=fractions).json()["notes"]
    assert f"on {BANKS.height}: cost_to_income: outside the range seen" in notes[-1]


@pytest.mark.parametrize("count", [1, 60])
def test_the_report_draws_and_escapes(client, count):
    text = BANKS.head(count).with_columns(bank_id="<script>" + pl.col("bank_id")).write_csv()
    page = client.post(
        URL, content=text, params={"plan": json.dumps(PLAN)}, headers={"accept": "text/html"}
    ).text
    assert page.count("<svg") == 2
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "served model's label for 100.0%" in page


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"move": ["dstii"]}, "Did you mean 'dsti'"),
        ({"move": {"region": {}}}, "is a category"),
        ({"move": {"dsti": {"min": 0.5, "max": 0.1}}}, "move.dsti: min is above max"),
        ({"move": {"dsti": {"max": 0.0, "direction": "up"}}}, "below the present value"),
        ({"move": {"dsti": {"max": True}}}, "move.dsti.max"),
        ({"moves": ["dsti"]}, "moves"),
        ({"scenarios": [{"name": "a", "shift": {"dstii": 1}}]}, "Did you mean 'dsti'"),
        ({"scenarios": [{"name": "a", "set": {"region": 1}}]}, "is a category"),
        ({"scenarios": [{"name": "a", "set": {"region": "south"}}]}, "is a category"),
        ({"scenarios": [{"name": "a", "set": {"dsti": 1}, "shift": {"dsti": 1}}]}, "twice"),
        ({"scenarios": [{"name": "a"}]}, "give fields"),
        ({"scenarios": [], "exposure": "x", "lgd": 45}, "from 0 to 1"),
        ({"scenarios": [], "records": []}, "no entity"),
    ],
)
def test_a_bad_question_gets_a_422_with_the_cause(client, mortgage, extra, cause):
    record = {"features": mortgage.scorer.schema.example}
    action, body = (
        ("scenarios", {"records": [record]}) if "scenarios" in extra else ("stress", record)
    )
    response = client.post(f"/v1/models/mortgage/{action}", json=body | extra)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_the_command_takes_a_file_of_scenarios_and_flags(solvent, tmp_path):
    banks, plan, out, page = (tmp_path / n for n in ("b.csv", "p.toml", "o.csv", "r.html"))
    BANKS.write_csv(banks)
    plan.write_text('[[scenarios]]\nname = "thin"\nshift = { tier1_capital = -2 }\n')
    flags = ("--shift", "tier1_capital=-2", "--uniform", 0.5, "-o", out, "--report", page)
    ran = solvent("stress", "bank", banks, "--scenarios", plan, *flags)
    assert ran.status == 0
    rows = pl.read_csv(out)
    assert rows["thin:pd"].equals(rows["shock:pd"], check_names=False)
    assert rows[0, "id"] in ran.out
    assert page.read_text(encoding="utf-8").count("<svg") == 4
    assert "FIELD=NUMBER" in solvent("stress", "bank", banks, "--scale", "provisions=2x").err
    assert "would overwrite the input" in solvent("stress", "bank", banks, "-o", banks).err


@pytest.mark.parametrize(
    "plan", ['{"top": ', "top: 3", "top = " + "[" * 2000], ids=["json", "toml", "deep"]
)
def test_a_plan_that_cannot_be_read_is_named(client, plan):
    answer = client.post(URL, files={"file": BANKS.write_csv()}, data={"plan": plan})
    assert (answer.status_code, answer.json()["errors"][0]["field"]) == (422, "plan")

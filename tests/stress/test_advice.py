from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from solvent.fields.curves import Curve
from solvent.fields.records import from_records
from solvent.fields.schema import Field, Schema
from solvent.samples import SAMPLES
from solvent.scoring.boundary import Boundary
from solvent.scoring.forms.additive import Additive
from solvent.scoring.scorer import Scorer
from solvent.stress.advice import advise
from solvent.stress.limits import Limit
from tests.stress.models import history_model, rescored, with_history
from tests.support import train_on

few = settings(max_examples=25, deadline=None, derandomize=True)


@cache
def rows_of(sample):
    return SAMPLES[sample](rows=240, seed=3).frame.to_dicts()


def record_of(scorer, sample, row):
    return {"features": {name: rows_of(sample)[row][name] for name in scorer.schema.input_names}}


def moves(advice):
    found = [
        *advice["critical_values"].values(),
        advice["nearest_point"],
        advice["smallest_change"],
    ]
    return [move for move in found if move["to"]]


def linear(bundle, w, b, served):
    """Fields from 0 to 1, the boundary `w·x + b`, and a label that flips at `served·x + b`."""
    count = len(w)
    fields = tuple(Field(name=f"x{j + 1}", seen=(0, 1)) for j in range(count))
    lines, norm = [Curve.line(j) for j in range(count)], np.linalg.norm(w)
    plane = Additive.of(lines, w, b, count)
    boundary = Boundary(plane=plane, weights=w, scales=[1] * count, norm=norm, reference=[0])
    schema, form = Schema(inputs=fields, fields=fields), Additive.of(lines, -served, -b, count)
    parts = {"fields": schema, "form": form, "boundary": boundary, "threshold": 0.5}
    return Scorer(bundle.replace(**parts, reference=np.zeros((1, count))))


def test_the_papers_worked_case(bank):
    w = np.array([6.056, 4.37])
    scorer = linear(bank.bundle, w, -3.01, w)
    advice = advise(scorer, {"features": {"x1": 0.00123, "x2": 0.1123}})
    assert advice["stress"]["distance"] == pytest.approx(-0.336339, abs=1e-6)
    assert advice["nearest_point"]["to"] == pytest.approx(
        {"x1": 0.273974, "x2": 0.309111}, abs=1e-6
    )
    assert advice["critical_values"]["x1"]["to"] == pytest.approx({"x1": 0.415992}, abs=1e-6)
    assert advice["critical_values"]["x2"]["to"] == pytest.approx({"x2": 0.687083}, abs=1e-6)
    assert {move["label"] for move in moves(advice)} == {"non_default"}
    assert str(scorer.bundle.boundary.equation(scorer.schema)) == "6.056·x1 + 4.37·x2 − 3.01 = 0"


def test_a_flip_that_takes_many_weak_fields_is_found_and_is_near_the_shortest(bank):
    served = np.linspace(0.1, 1, 80)
    scorer = linear(bank.bundle, served[::-1], -20, served)
    flip = advise(scorer, {"features": dict.fromkeys(scorer.schema.names, 0)})["label_flip"]
    assert flip["label"] == "non_default"
    assert 1 <= flip["length"] / (20 / np.linalg.norm(served)) < 1.15


@few
@given(st.sampled_from(["bank", "mortgage"]), st.integers(0, 150))
def test_every_move_sent_back_to_score_does_what_it_said(client, bank, mortgage, name, row):
    scorer = {"bank": bank, "mortgage": mortgage}[name].scorer
    record = record_of(scorer, name, row)
    advice = client.post(f"/v1/models/{name}/stress", json=record).json()
    shares = advice["shares"]
    assert shares["base"] + sum(shares["values"].values()) == pytest.approx(
        advice["stress"]["distance"]
    )
    fields = {field.name: field for field in scorer.schema.inputs}
    for move in (*moves(advice), advice["label_flip"]):
        sent = {"features": record["features"] | move["to"]}
        scored = client.post(f"/v1/models/{name}/score?explain=false", json=sent).json()
        assert (scored["pd"], scored["label"]) == (pytest.approx(move["pd"]), move["label"])
        if move is advice["label_flip"]:
            assert scored["label"] != advice["label"]
        else:
            assert abs(scored["stress"]["distance"]) < 1e-6
            assert scored["stress"]["side"] != advice["stress"]["side"]
        for key, value in move["to"].items():
            ends = (*(fields[key].bounds or fields[key].seen), record["features"][key])
            assert fields[key].movable
            assert min(ends) <= value <= max(ends)


@few
@given(st.integers(0, 150), st.integers(0, 10**6))
def test_no_allowed_change_is_shorter(bank, row, seed):
    scorer, random = bank.scorer, np.random.default_rng(seed)
    record, boundary = record_of(scorer, "bank", row), bank.bundle.boundary
    now = np.array(list(record["features"].values()))
    room = random.uniform(0, 3, (2, len(now))) * (random.random((2, len(now))) < 0.8)
    low, high = now - room[0] * boundary.scales, now + room[1] * boundary.scales
    limits = zip(scorer.schema.names, low.tolist(), high.tolist(), strict=True)
    advice = advise(scorer, record, {name: Limit(min=a, max=b) for name, a, b in limits})

    def distance(step):
        return boundary.distance((now + step * boundary.scales)[None])[0]

    best = minimize(
        lambda step: step @ step,
        np.zeros(len(now)),
        bounds=list(zip(-room[0], room[1], strict=True)),
        constraints={"type": "eq", "fun": distance},
        tol=1e-10,
    )
    if abs(distance(best.x)) > 1e-6:
        assert advice["smallest_change"]["to"] is advice["label_flip"]["to"] is None
        return
    assert advice["smallest_change"]["length"] == pytest.approx(best.fun**0.5, abs=1e-4)
    for move in (advice["smallest_change"], advice["label_flip"]):
        to = np.array(list((record["features"] | move["to"]).values()))
        assert ((low <= to) & (to <= high)).all()


def test_a_direction_is_respected(bank):
    record = {"features": bank.scorer.schema.example}
    allowed = {"tier1_capital": Limit(direction="up"), "bad_loans": Limit(direction="up")}
    assert list(advise(bank.scorer, record, allowed)["smallest_change"]["by"]) == ["bad_loans"]


def test_a_flip_is_found_wherever_a_dense_grid_has_one(mortgage):
    scorer = mortgage.scorer
    fields = [f for f in scorer.schema.fields if f.kind == "number" and f.movable and not f.whole]
    pair, possible = fields[:2], 0
    grid = np.meshgrid(*(np.linspace(*(f.bounds or f.seen), 40) for f in pair))
    for row in range(30):
        record = record_of(scorer, "mortgage", row)
        advice = advise(scorer, record, {f.name: Limit() for f in pair})
        x = np.repeat(from_records(scorer.schema, [record]).values, 1600, axis=0)
        for field, values in zip(pair, grid, strict=True):
            if field.ordinary(x[:1, (j := scorer.schema.names.index(field.name))]):
                x[:, j] = values.ravel()
        if ((scorer.pd(x) > advice["threshold"]) != (advice["label"] == "default")).any():
            possible += 1
            assert advice["label_flip"]["label"] != advice["label"]
    assert possible > 5


def test_other_units_change_no_distance():
    frame = SAMPLES["bank"](rows=3000).frame.drop("bank_id", "year")
    other = frame.with_columns(pl.col("tier1_capital") / 100, pl.col("bad_loans") * 1000 + 7)
    found = []
    for table in (frame, other):
        scorer = train_on(table, model={"learners": ["linear_svm"]}, split={"holdout": 0}).scorer
        found.append(advise(scorer, {"features": table.drop("default").row(5, named=True)}))
    first, second = found
    assert first["stress"]["distance"] == pytest.approx(second["stress"]["distance"], abs=1e-6)
    capital = [advice["nearest_point"]["to"]["tier1_capital"] for advice in found]
    assert capital[0] == pytest.approx(100 * capital[1])


def test_gaps_categories_and_extreme_values_get_no_number(bank, mortgage):
    example = bank.scorer.schema.example
    advice = advise(bank.scorer, {"features": example | {"tier1_capital": None}})
    assert "missing" in advice["critical_values"]["tier1_capital"]["reason"]
    assert moves(advice)
    assert all("tier1_capital" not in move["to"] for move in moves(advice))
    advice = advise(bank.scorer, {"features": example | {"tier1_capital": 1e30}})
    assert not moves(advice)
    assert "extreme" in advice["label_flip"]["reason"]
    schema = mortgage.scorer.schema
    advice = advise(mortgage.scorer, {"features": schema.example})
    assert set(advice["critical_values"]) == {f.name for f in schema.inputs if not f.categories}


@pytest.mark.parametrize("back", [(1, 2), (2,)])
def test_advice_moves_changes_and_means_but_not_lags(back):
    scorer = history_model()
    record = with_history(scorer, back)
    advice = advise(scorer, record)
    assert "only its history" in advice["critical_values"]["bad_loans"]["reason"]
    assert len(moves(advice)) >= 2
    for move in moves(advice):
        scores = rescored(scorer, record, move["to"])
        assert abs(scores.distance[0]) < 1e-6
        assert scores.pd[0] == pytest.approx(move["pd"])
    assert ("return_on_assets" in advice["nearest_point"]["to"]) == (1 in back)

"""Actions, against the policy's rules written out in plain Python."""

from contextlib import closing

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from solvent import Model
from solvent.audit.decisions import Origin
from solvent.batch import job_files
from solvent.batch.jobs import work
from solvent.batch.parts import ScoreOptions
from solvent.errors import InputError
from solvent.exchange.exports import engines, export, sql
from solvent.exchange.exports.dialects import DUCKDB, SQLITE, dialect_named
from solvent.fields.records import from_records
from solvent.registry.pyfunc import save_model
from solvent.samples import SAMPLES
from solvent.scoring.bundle import Bundle
from solvent.scoring.policy import PolicyTerms
from solvent.scoring.rating import RatingScale
from solvent.scoring.results import documents, score_frame
from solvent.scoring.scorer import Scorer
from solvent.stats.strategy import Strategy
from solvent.store import jobs
from solvent.training.policy import with_policy
from solvent.values import parse
from tests.support import train_on


def rule(code, when, action="decline", **more):
    return {"code": code, "when": when, "action": action, "reason": f"Reason {code}"} | more


TERMS = {
    "approve": {"pd": 0.03},
    "refer": {"pd": 0.12},
    "inputs": {"staff": ["yes", "no"], "years": "number"},
    "bureau": ["arrears", "rate"],
    "rules": [
        rule("R1", "arrears >= 2"),
        rule("R2", "income < 18000"),
        rule("R3", "staff = 'yes' AND grade_name <> 'C'", "approve"),
        rule("R4", "ltv > 0.95 AND pd > 0.02", "refer", if_missing="skip"),
        rule("R5", "years < 1", if_missing="apply"),
    ],
}
SCALE = {"grades": [0.02, 0.2], "names": ["A", "B", "C"]}


@pytest.fixture(scope="module")
def plain():
    frame = SAMPLES["mortgage"](rows=2500).frame.drop("sex", "age")
    return train_on(frame, data={"id": "loan_id"}, model={"learners": ["logistic"]}, scale=SCALE)


@pytest.fixture(scope="module")
def applicants():
    random, count = np.random.default_rng(1), 1500
    frame = SAMPLES["mortgage"](rows=count, seed=5).frame.with_columns(
        staff=random.choice(["yes", "no"], count, p=[0.1, 0.9]),
        years=random.integers(0, 40, count).astype(float),
    )
    gaps = {
        name: pl.when(pl.Series(random.random(count) > 0.12)).then(name)
        for name in ("arrears", "rate", "ltv", "years", "staff")
    }
    new = pl.when(pl.Series(random.random(count) < 0.05)).then(pl.lit("isles")).otherwise("region")
    return frame.with_columns(**gaps, region=new)


def scorer_with(bundle, **terms):
    return Scorer(with_policy(bundle, parse(PolicyTerms, terms)), "test")


def by_hand(row, result):
    def known(name, test):
        return None if row[name] is None else test(row[name])

    holds = {
        "R1": known("arrears", lambda v: v >= 2),
        "R2": known("income", lambda v: v < 18000),
        "R3": row["staff"] == "yes" and result["pd"] <= 0.2,
        "R4": known("ltv", lambda v: v > 0.95) and result["pd"] > 0.02,
        "R5": row["years"] is None or row["years"] < 1,
        "no_record": row["arrears"] is None and row["rate"] is None,
        "new_category": row["region"] == "isles",
        "gaps_decide": "decide the label" in (result["warnings"] or ""),
    }
    actions = {r["code"]: r["action"] for r in TERMS["rules"]}
    fired = [code for code, held in holds.items() if held]
    band = "approve" if result["pd"] <= 0.03 else "refer" if result["pd"] <= 0.12 else "decline"
    action = actions.get(fired[0], "refer") if fired else band
    unchecked = [code for code in ("R1", "R2") if holds[code] is None]
    if action == "approve" and unchecked:
        return "refer", [f"{unchecked[0]}:missing", *fired]
    return action, fired


def test_actions_and_rules_are_those_worked_out_by_hand(plain, applicants):
    scored = score_frame(scorer_with(plain.bundle, **TERMS), applicants)
    before, deciders = score_frame(plain.scorer, applicants), set()
    for row, result, old in zip(*(f.to_dicts() for f in (applicants, scored, before)), strict=True):
        action, rules = by_hand(row, result)
        assert (result["action"], result["rules"]) == (action, "; ".join(rules) or None)
        assert result["grade_name"] == "ABC"[result["grade"] - 1]
        if rules:
            deciders.add(rules[0])
            assert result["reason_code_1"] == rules[0]
            assert old["reason_1"] in (None, result["reason_2"])
        assert action == "approve" or result["reason_1"]
    assert len(deciders) == 10
    same = [name for name in before.columns if not name.startswith("reason")]
    assert scored[same].equals(before[same])
    assert not {"action", "rules"} & {*before.columns}


def test_a_record_gets_what_its_row_in_a_file_gets(plain, applicants):
    scorer = Scorer(Bundle.unpack(scorer_with(plain.bundle, **TERMS).bundle.pack()))
    some = applicants.head(300)
    for row, expected in zip(some.to_dicts(), score_frame(scorer, some).to_dicts(), strict=True):
        rows = from_records(scorer.schema, [{"features": row}])
        (found,) = documents(scorer, scorer.score(rows), [None])
        assert found["action"] == expected["action"]
        assert "; ".join(found["rules"]) == (expected["rules"] or "")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_job_and_mlflows_model_give_what_a_file_gets(plain, applicants, database, tmp_path):
    import mlflow.pyfunc  # after Solvent, which turns its telemetry off

    scorer, some = scorer_with(plain.bundle, **TERMS), applicants.head(200)
    decided = ["action", "rules", "grade_name", "reason_1"]
    expected = score_frame(scorer, some)[decided].rows()
    assert len({action for action, *_ in expected}) == 3

    upload = job_files.JobUpload(database, scorer, ScoreOptions(), Origin("shop", "r"))
    upload.write(some.write_csv().encode())
    upload.finish()
    upload.queue()
    work(database, jobs.claim(database, "worker", 60))
    result = job_files.whole_result(database, upload.job.id, "parquet")
    assert pl.read_parquet(result)[decided].rows() == expected

    save_model(scorer.bundle, tmp_path)
    found = mlflow.pyfunc.load_model(str(tmp_path / "model")).predict(some.to_pandas())
    assert pl.from_pandas(found[decided]).rows() == expected


@pytest.mark.parametrize("terms", [TERMS, {"approve": 0.001, "gaps_decide": "score"}])
@pytest.mark.parametrize(
    ("dialect", "run"), [(SQLITE, engines.in_sqlite), (DUCKDB, engines.in_duckdb)]
)
def test_sql_gives_the_same_action_rules_and_reasons(plain, applicants, terms, dialect, run):
    scorer = scorer_with(plain.bundle, **terms)
    found = run(sql.statement(scorer, dialect, engines.TABLE), applicants).sort("loan_id")
    expected = score_frame(scorer, applicants).sort("loan_id")
    for name in ("action", "rules", "grade_name", "reason_1", "reason_code_2", "reason_code_4"):
        assert found[name].to_list() == expected[name].to_list()


def test_trees_with_a_policy_pass_each_exports_own_check(mortgage, tmp_path):
    terms = {"rules": [rule("R1", "grade / 2 > 3.2 OR points < 500")], "approve": 0.05}
    scorer = scorer_with(mortgage.bundle, **terms, inputs={"years": "number"}, bureau=["years"])
    assert export(scorer, "sql", tmp_path / "a.sql", dialect="sqlite")[0].code == "checked"
    assert [n.code for n in export(scorer, "onnx", tmp_path / "a.onnx")] == ["checked", "no_policy"]


def test_cut_offs(plain):
    judged = plain.candidate.evaluation

    def cut_off(**terms):
        return scorer_with(plain.bundle, **terms).bundle.policy.approve

    assert cut_off() == plain.bundle.threshold
    assert cut_off(gain=100, loss=900) == pytest.approx(0.1)
    for rate in (0.1, 0.55, 0.9):
        approved = (judged.pd <= cut_off(approve={"approval_rate": rate})).sum()
        assert approved == np.ceil(rate * len(judged.pd) - 1e-9)


def test_a_strategy_equals_a_count_at_each_of_its_steps():
    random = np.random.default_rng(0)
    pd, weight = random.random(3000).round(3) / 3 + 0.001, random.integers(1, 4, 3000).astype(float)
    y = (random.random(3000) < pd).astype(float)
    strategy = Strategy.of(y, pd, weight)
    for cut_off in strategy.cut_offs:
        line, at = strategy.line(cut_off, 100, 700), pd <= cut_off
        profit = sum(weight[at] * np.where(y[at], -700, 100)) / weight.sum()
        assert line.approval_rate == pytest.approx(weight[at].sum() / weight.sum())
        assert line.bad_rate == pytest.approx(np.average(y[at], weights=weight[at]))
        assert line.profit == pytest.approx(profit, abs=1e-9)


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ({"rules": [rule("R1", "arears > 1")]}, "R1: there is no column 'arears'.*arrears"),
        ({"rules": [rule("R1", "region = 'nort'")]}, "no category 'nort'"),
        ({"rules": [rule("R1", "arrears + 1")]}, "a condition is needed"),
        ({"rules": [rule("R1", "ltv > 1")] * 2}, "'R1' is taken"),
        ({"approve": 0.1, "refer": 0.05}, "highest PD to refer"),
        ({"gain": 1}, "go together"),
        ({"bureau": ["fico"]}, "policy.bureau"),
    ],
)
def test_a_fault_in_a_policy_is_found_when_it_is_made(plain, terms, said):
    with pytest.raises(InputError, match=said):
        scorer_with(plain.bundle, **terms)


def test_an_input_with_the_name_of_a_result_must_be_told_from_it(applicants):
    frame = SAMPLES["mortgage"](rows=1200).frame["arrears", "ltv", "default"]
    frame, model = frame.rename({"arrears": "grade"}), {"learners": ["logistic"]}
    with pytest.raises(InputError, match=r"input\.grade or result\.grade"):
        train_on(frame, model=model, policy={"rules": [rule("R1", "grade > 1")]})
    trained = train_on(frame, model=model, policy={"rules": [rule("R1", "input.grade > 1")]})
    scored = score_frame(trained.scorer, frame)
    assert (scored["rules"] == "R1").fill_null(False).equals(frame["grade"] > 1)


def test_every_grade_needs_a_name_of_its_own():
    with pytest.raises(InputError, match="3 grades"):
        parse(RatingScale, SCALE | {"names": ["A", "B", "b"]})


def test_postgresql_gives_the_same_action_and_rules(plain, applicants, postgres):
    scorer, engine = scorer_with(plain.bundle, **TERMS), sa.create_engine(postgres.new_database())
    applicants.to_pandas().to_sql(engines.TABLE, engine)
    with closing(engine.raw_connection()) as connection, connection.cursor() as cursor:
        cursor.execute("SET jit = off")
        cursor.execute(sql.statement(scorer, dialect_named("postgres"), engines.TABLE))
        found = engines.fetched(cursor).sort("loan_id")
    engine.dispose()
    expected = score_frame(scorer, applicants).sort("loan_id")
    assert found["action", "rules", "reason_1"].equals(expected["action", "rules", "reason_1"])


def test_inputs_that_only_rules_read_change_no_stress_result(plain, applicants):
    scorers = plain.scorer, scorer_with(plain.bundle, **TERMS)
    before, after = (
        Model(None, scorer).stress(applicants.head(200), shift={"ltv": 0.1}) for scorer in scorers
    )
    assert after[before.columns].equals(before)

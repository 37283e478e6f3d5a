"""What a notice promises is what the scorer does."""

import json
import re

import pytest

from solvent.audit.notices import notice_of
from solvent.audit.recourse import changeable
from solvent.errors import NotFoundError
from solvent.fields.records import from_records
from solvent.fields.schema import Field
from solvent.reports.html import render
from solvent.reports.what_if import what_if
from solvent.scoring.policy import PolicyTerms
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.store import overrides, trail
from solvent.store.decisions import Selection, find
from solvent.store.overrides import Ruling
from solvent.training.policy import with_policy
from tests.monitoring.trail import decided, loans, store

RULES = [
    {"code": "R1", "when": "arrears >= 2", "action": "decline", "reason": "Two late payments"},
    {"code": "R2", "when": "ltv > 0.9", "action": "decline", "reason": "The deposit is small"},
]
POLICY = PolicyTerms(approve=0.02, refer=0.05, rules=RULES)
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def scored(scorer, features):
    rows = from_records(scorer.schema, [{"features": features}])
    (result,) = documents(scorer, scorer.score(rows), [None])
    by_label = {"default": "decline", "non_default": "approve"}
    return result | {"action": result.get("action") or by_label[result["label"]]}


@only_sqlite
@pytest.mark.parametrize("terms", [None, POLICY], ids=["no policy", "policy"])
def test_each_change_as_printed_gives_the_action_that_it_promises(database, mortgage, terms):
    scorer, offered = Scorer(with_policy(mortgage.bundle, terms), "mortgage", 1, "uid"), []
    names = {field.description: field.name for field in scorer.schema.inputs}
    for decision in store(database, scorer, loans(90, 3), "2026-01-05"):
        notice = notice_of(database, decision, lambda *_: scorer)
        features = json.loads(decision.input)["features"]
        result = scored(scorer, features)
        told = [] if result["action"] == "approve" else [r["text"] for r in result["reasons"]]
        assert (notice.action, list(notice.reasons)) == (result["action"], told)
        if notice.action == "approve" or "R1" in result.get("rules", ()):
            assert not notice.steps
        elif notice.steps:
            change = {names[step.name]: float(step.to.replace(",", "")) for step in notice.steps}
            assert change.keys() <= {"dsti", "ltv", "income", "rate", "maturity"}
            assert all(abs(to / features[name] - 1) < 0.334 for name, to in change.items())
            assert scored(scorer, features | change)["action"] == notice.would_give != notice.action
            assert what_if(scorer, {"features": features}).changes[0].to == change
            offered.append((len(change), tuple(result.get("rules", ()))))
        text = render("notice.html", notice=notice).partition("<body>")[2]
        assert not re.search(r"\bPD\b|probab|SHAP|odds|threshold|grade", text)
    assert len(offered) >= 5
    assert not terms or {(1, ("R2",)), (2, ())} <= {*offered}


def test_stored_reasons_outlive_their_model_and_an_override_ends_the_advice(database, mortgage):
    scorer = Scorer(with_policy(mortgage.bundle, POLICY), "mortgage", 1, "uid")
    trail.add(database, *decided(scorer, loans(60, 3), explain=True))
    notices = ((d, notice_of(database, d, lambda *_: scorer)) for d in find(database, Selection()))
    decision, whole = next(pair for pair in notices if pair[1].action == "refer" and pair[1].steps)

    def gone(*_):
        raise NotFoundError("It is not in the registry.")

    bare = notice_of(database, decision, gone)
    assert (bare.reasons, bare.steps) == (whole.reasons, ())
    for action, reasons in (("decline", whole.reasons), ("approve", ())):
        overrides.record(database, decision, Ruling(action=action, reason="Internal"), "uw")
        after = notice_of(database, decision, lambda *_: scorer)
        assert (after.action, after.reasons, after.steps) == (action, reasons, ())


def test_nobody_is_told_to_change_their_age_or_their_past(mortgage):
    facts = "age", "DELINQ", "NINQ", "NumberOfTime30-59DaysPastDueNotWorse", "MSinceOldestTrade"
    inputs = [Field(name=name, seen=(0, 90)) for name in (*facts, "loan_amount", "installment")]
    inputs += [
        Field(name="owner", whole=True, seen=(0, 1)),
        Field(name="fixed", seen=(0, 9), movable=False),
        Field(name="amount_past_due", seen=(0, 9), bounds=(0, 9)),
    ]
    scorer = Scorer(mortgage.bundle)
    scorer.schema = scorer.schema.replace(inputs=inputs)
    assert [f.name for f in changeable(scorer)] == ["loan_amount", "installment", "amount_past_due"]

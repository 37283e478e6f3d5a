"""Overrides: in the trail, under a purge, and in monitoring."""

import json
from collections import Counter

import numpy as np
import pytest

from solvent.errors import NotFoundError
from solvent.monitoring.stored import Window, monitor_store
from solvent.reports.monitoring import monitoring_page
from solvent.scoring.policy import PolicyTerms
from solvent.scoring.scorer import Scorer
from solvent.store import keys, outcomes, overrides
from solvent.store.overrides import Ruling
from solvent.store.purging import Purge, purge
from solvent.training.policy import with_policy
from tests.audit.test_purge import unpacked
from tests.monitoring.trail import breaches, loans, store

DECLINE = {"action": "decline", "reason": "Payslip is doubtful"}


def test_an_override_is_added_and_the_decision_stays(service, key, stores, mortgage):
    shop, auditor, officer = key("shop", "score"), key("aud", "audit"), key("uw", "override")
    record = {"id": "a1", "features": mortgage.scorer.schema.example | {"dsti": 0.1, "ltv": 0.4}}
    answer = service.post("/v1/models/mortgage/score", json=record, headers=shop).json()
    place = f"/v1/decisions/{answer['decision_id']}"
    before = service.get(place, headers=shop).json()
    assert (before["action"], before["overrides"], before["outcome"]) == ("approve", [], None)
    for body, caller, status in (
        (DECLINE, shop, 403),
        (DECLINE, auditor, 403),
        (DECLINE, key("banks", "override", models=["bank"]), 404),
        (DECLINE | {"reason": " "}, officer, 422),
        (DECLINE | {"action": "maybe"}, officer, 422),
        (DECLINE | {"action": "approve"}, officer, 409),
        (DECLINE, officer, 201),
        (DECLINE, officer, 201),
    ):
        assert service.post(f"{place}/overrides", json=body, headers=caller).status_code == status
    for text, kind, said in (
        (json.dumps(DECLINE), "application/x-www-form-urlencoded", "Content-Type"),
        ('{"action" 1}', "application/json", "body: is not valid JSON, at character 11"),
    ):
        sent = {"content": text, "headers": officer | {"content-type": kind}}
        assert said in service.post(f"{place}/overrides", **sent).json()["detail"]
    outcome = {"outcomes": [{"id": "a1", "default": True}]}
    service.post("/v1/models/mortgage/outcomes", json=outcome, headers=shop)
    after = service.get(place, headers=officer).json()
    assert (after["output"], after["action"]) == (answer, "decline")
    assert after["outcome"] == {"default": True}
    (made,) = after["overrides"]
    assert (made["by"], made["original"], made["reason"]) == ("uw", "approve", DECLINE["reason"])
    assert service.get("/v1/decisions", headers=auditor).json()["decisions"] == [after]
    assert service.get("/v1/decisions", headers=officer).status_code == 403

    notice = service.get(f"{place}/notice", headers=shop).text
    assert ("has been declined" in notice, "Payslip" in notice) == (True, False)
    assert service.get(f"{place}/notice", headers=key("rival", "score")).status_code == 404
    back = {"action": "approve", "reason": "Payslip confirmed"}
    service.post(f"{place}/overrides", json=back, headers=officer)
    last = service.get(place, headers=shop).json()
    assert (last["action"], len(last["overrides"])) == ("approve", 2)
    assert not overrides.overturned(stores, "mortgage")
    assert not breaches(stores)


@pytest.mark.parametrize("rows", [3, 80], ids=["singles", "block"])
def test_a_purge_takes_the_borrowers_overrides_and_no_others(database, mortgage, rows):
    made = store(database, mortgage.scorer, loans(rows, 1), "2026-01-05")
    chosen = made[0], made[1], made[-1]
    for k, decision in enumerate(chosen):
        overrides.record(database, decision, Ruling(action="refer", reason=f"Remark {k}"), "uw")
    for purged, left in ((2, [0, 1]), (0, [1])):
        assert purge(database, Purge(chosen[purged].borrower), "ada") == 1
        assert [k for k in range(3) if f"Remark {k}" in unpacked(database)] == left
    with pytest.raises(NotFoundError):  # it was fetched before the purge
        overrides.record(database, chosen[0], Ruling(action="refer", reason="Remark"), "uw")
    purge(database, Purge(before=made[0].time + 1), "ada")
    assert "Remark" not in unpacked(database)
    assert not breaches(database)


@pytest.mark.parametrize("terms", [None, PolicyTerms(approve=0.02, refer=0.08)])
def test_monitoring_equals_a_count(database, mortgage, terms):
    scorer = Scorer(with_policy(mortgage.bundle, terms), "mortgage", 1, "uid")
    made = [
        decision
        for k, (rows, day) in enumerate([(200, "2026-01-05"), (20, "2026-01-20")])
        for decision in store(database, scorer, loans(rows, k, f"{k}"), day)
    ]
    store(database, scorer, loans(5, 9, "later"), "2026-02-01")
    random, counts, pds = np.random.default_rng(0), Counter(), Counter()
    known = {d.id: int(random.random() < 0.3) for d in made if random.random() < 0.7}
    outcomes.save(database, known, "shop")
    for k, decision in enumerate(made):
        result = json.loads(decision.output)
        action = (
            result["action"] if terms else "approve" if result["label"] != "default" else "decline"
        )
        groups = [(action, None)]
        if k % 7 == 0:
            groups.append((action, to := "decline" if action == "approve" else "approve"))
            overrides.record(database, decision, Ruling(action=to, reason="Seen"), "uw")
        for group in groups:
            counts[group, "all"] += 1
            counts[group, known.get(decision.id)] += 1
            pds[group] += result["pd"] * (decision.id in known)
    found = monitor_store(database, scorer, None, Window())
    january, february = found.periods
    assert (january.override_rate, february.override_rate) == (32 / 220, 0)
    rows = {(r.action, r.overridden_to): r for r in january.actions + january.overrides}
    assert {group for group, row in rows.items() if row.decisions} == pds.keys()
    for group, total_pd in pds.items():
        row, seen = rows[group], counts[group, 0] + counts[group, 1]
        among = counts[(row.action, None), "all"] if row.overridden_to else 220
        assert (row.decisions, row.rate) == (counts[group, "all"], counts[group, "all"] / among)
        assert (row.outcomes, row.defaults) == (seen, counts[group, 1])
        assert row.expected_rate == (pytest.approx(total_pd / seen) if seen else None)
    assert "approve, overridden to decline" in monitoring_page(found)


def test_the_commands(catalogue, database, solvent, monkeypatch, tmp_path):
    (decision,) = store(database, catalogue.load("mortgage"), loans(1, 1), "2026-01-05")
    command = "decisions", "override", decision.id, "refer", "--reason", "Internal"
    for scope, status in (("score", 1), ("override", 0)):
        monkeypatch.setenv("SOLVENT_KEY", keys.create(database, scope, [scope]))
        assert solvent(*command, "--applicant-reason", "<b>Payslips</b>").status == status
    assert json.loads(solvent("decisions", "export").out)["overrides"][0]["by"] == "override"
    assert solvent("decisions", "notice", decision.id, "-o", tmp_path / "n.html").status == 0
    assert "<li>&lt;b&gt;Payslips&lt;/b&gt;</li>" in (tmp_path / "n.html").read_text()
    assert "no such decision" in solvent("decisions", "notice", "unknown").err
    assert " to refer " in solvent("monitor", "mortgage").out

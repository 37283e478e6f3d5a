import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date

import polars as pl
import pytest

from solvent.scoring.scorer import Scorer
from solvent.store import search, trail
from solvent.store.blocks import Block
from solvent.store.decisions import Cursor, Selection, count, find
from solvent.store.outcomes import newest_first
from solvent.tables.writing import table_bytes
from tests.monitoring.trail import breaches, decided, loans, store


def test_every_search_equals_a_filter_of_the_whole(database, mortgage):
    """Some days come out of order, as after a clock that was wrong."""
    chance, every = random.Random(0), []
    for day in (1, 2, 9, 3, 4, 4, 12, 5, 13, 13, 14, 8):
        scorer = Scorer(mortgage.bundle, chance.choice("ab"), 1)
        frame = loans(chance.choice([1, 40, 55]), day)
        every += store(database, scorer, frame, f"2025-01-{day:02}", chance.choice("xy"))
    assert list(find(database, Selection())) == every
    for _ in range(60):
        one, some = chance.choice(every), chance.sample(every, 3)
        offered = {
            "ids": [f" {d.id} " for d in some] + [f"{one.id}0", "-"],
            "model": one.model,
            "borrower": one.borrower,
            "since": some[0].time,
            "before": some[1].time,
            "after": some[2].cursor,
            "caller": one.caller,
            "among": ["a"],
        }
        asked = Selection(**dict(chance.sample(list(offered.items()), chance.randint(1, 3))))
        expected = [
            d
            for d in every
            if (not asked.ids or d in some)
            and asked.model in (None, d.model)
            and asked.borrower in (None, d.borrower)
            and (asked.since or 0) <= d.time < (asked.before or 1e12)
            and d.cursor > asked.after
            and asked.caller in (None, d.caller)
            and d.model in (asked.among or "ab")
        ]
        assert list(find(database, asked, 70)) == expected[:70], asked
        assert count(database, asked) == len(expected), asked
        earlier = [d.time for d in every if d.model == one.model and d.time < one.time]
        assert search.latest_time(database, one.model, one.time) == max(earlier, default=None)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_borrower_s_rows_are_found_wherever_they_stand_in_their_blocks(database, mortgage):
    every = []
    for rows, own in ((60, [0]), (3, [1]), (70, [5, 6, 40]), (60, []), (55, [54])):
        ids = ["ann" if k in own else None if k % 3 else f"other {k}" for k in range(rows)]
        frame = loans(rows, rows).with_columns(loan_id=pl.Series(ids))
        every += store(database, mortgage.scorer, frame, "2025-01-01")
    expected = [decision for decision in every if decision.borrower == "ann"]
    assert len(expected) == 6
    assert list(find(database, Selection(borrower="ann"))) == expected
    assert list(find(database, Selection(borrower="ann", after=expected[2].cursor))) == expected[3:]
    # The index of borrowers now and then names a block of others.
    (block,) = Block.narrowed_to("bob", [search.at(database, [1])[0].entry])
    assert block.is_of("bob").tolist() == []


def test_a_follower_sees_each_decision_once_while_many_write(database, mortgage):
    work = [
        decided(
            Scorer(mortgage.bundle, f"model{k % 3}", 1),
            loans(50 if k % 8 else 2, 1)[: 1 + k % 2 * 49],
        )
        for k in range(60)
    ]
    seen, cursor = [], Cursor()
    with ThreadPoolExecutor(4) as pool:
        writing = [pool.submit(trail.add, database, *new) for new in work]
        while True:
            ended = all(one.done() for one in writing)
            page = list(find(database, Selection(after=cursor), 333))
            if ended and not page:
                break
            seen, cursor = seen + [d.id for d in page], page[-1].cursor if page else cursor
    assert len(seen) == len(set(seen)) == sum(e.block_rows or 1 for new in work for e in new)
    assert breaches(database) == []


def test_a_block_gives_back_what_was_sent_and_answered(service, solvent):
    frame = loans(70, 3).with_columns(
        signed=date(2025, 3, 1),
        kind=pl.Series(["new", "old"] * 35, dtype=pl.Categorical),
        ltv=pl.when(pl.int_range(70) == 4).then(float("inf")).otherwise("ltv"),
        region=pl.when(pl.int_range(70) == 6).then(pl.lit("atlantis")).otherwise("region"),
    )
    sent = {"content": table_bytes(frame, "parquet"), "headers": {"accept": "application/json"}}
    answered = service.post("/v1/models/mortgage/batch", **sent).json()["results"]
    assert "error" in answered.pop(4)
    stored = service.get("/v1/decisions").json()["decisions"]
    assert [json.dumps(d["output"]) for d in stored] == [*map(json.dumps, answered)]
    rows = frame.with_columns(signed=pl.lit("2025-03-01")).fill_nan(None).to_dicts()
    assert [d["input"]["features"] for d in stored] == rows[:4] + rows[5:]
    assert "69 match, 0 do not" in solvent("replay").out
    assert service.get(f"/v1/decisions/ {stored[9]['decision_id']} ").json() == stored[9]
    assert (
        service.get(f"/v1/decisions?after={stored[9]['decision_id']}").json()["decisions"]
        == stored[10:]
    )
    assert service.get("/v1/decisions?after=unknown").status_code == 422


def test_monitoring_can_read_any_key_of_a_result(database, mortgage):
    made = [d for n in (3, 60) for d in store(database, mortgage.scorer, loans(n, 1), "2025-01-01")]
    parts = list(newest_first(database, Selection(), ("label", "absent")))
    labels = [json.loads(d.output)["label"] for d in reversed(made)]
    assert [label for part in parts for label in part.results["label"]] == labels
    assert {value for part in parts for value in part.results["absent"]} == {None}


def test_readers_who_take_every_connection_hold_up_no_decision(service, stores, mortgage):
    record = {"features": mortgage.scorer.schema.example}
    with ExitStack() as readers:
        for _ in range(15):
            readers.enter_context(stores.reading())
        for route, body in (("score", record), ("batch", {"records": [record]})):
            assert service.post(f"/v1/models/mortgage/{route}", json=body).status_code == 200


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_file_s_other_columns_may_be_of_any_type(database, mortgage):
    others = {
        "amount": pl.lit("1.50").cast(pl.Decimal(9, 2)),
        "huge": pl.lit(2**100, pl.Int128),
        "nothing": pl.lit(None),
        "raw": pl.lit(b"\xff"),
        "list": pl.lit([1, 2]),
        "struct": pl.struct(a=1),
    }
    for rows in (3, 60):
        made = store(database, mortgage.scorer, loans(rows, 1).with_columns(**others), "2025-01-01")
        features = json.loads(made[-1].input)["features"]
        assert [features[name] for name in others] == [
            "1.50",
            2**100,
            None,
            "_w==",
            [1, 2],
            {"a": 1},
        ]

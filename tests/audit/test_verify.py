"""What someone who has the database, and not the secret, can do to the trail."""

import pytest
import sqlalchemy as sa

from solvent.settings import Settings
from solvent.store import outcomes, promotions, trail
from solvent.store.borrowers import borrowers
from solvent.store.database import Database
from solvent.store.entries import entries, head
from solvent.store.purging import Purge, purge
from solvent.store.verification import head_digest
from tests.monitoring.trail import breaches, loans, store

c = entries.c
SINGLE, BLOCK, OUTCOME, LAST = 2, 4, 5, 6


@pytest.fixture
def made(database, mortgage):
    """Three single decisions, a block, an outcome and a promotion."""
    found = store(database, mortgage.scorer, loans(3, 1, "a"), "2025-01-01")
    found += store(database, mortgage.scorer, loans(60, 2, "b"), "2025-01-02")
    outcomes.save(database, {d.id: 1 for d in found[10:20]}, "collections")
    promotions.record(database, "mortgage", "champion", 1, "ann", "It passed validation")
    return found


def run(database, *statements):
    with database.transaction() as connection:
        for statement in statements:
            connection.execute(statement)


def row(database, position):
    with database.reading() as connection:
        return dict(
            connection.execute(entries.select().filter_by(position=position)).one()._mapping
        )


def put(position, /, **values):
    return entries.update().filter_by(position=position).values(values)


def test_a_change_to_any_column_of_any_entry_is_named(database, made):
    assert breaches(database) == []
    for position in (SINGLE, BLOCK, OUTCOME, LAST):
        was = row(database, position)
        for column in entries.columns.values()[1:]:
            more = {bytes: b"\1\0\0\0", str: "x", int: 1, float: 0.001}[column.type.python_type]
            other = more if was[column.name] is None else was[column.name] + more
            run(database, put(position, **{column.name: other}))
            assert f"ntry {position} " in " ".join(breaches(database)), (position, column.name)
            run(database, put(position, **was))
    assert breaches(database) == []


def test_the_command_names_each_decision(database, made, solvent, monkeypatch):
    monkeypatch.setenv("SOLVENT_HOME", str(database.settings.home))
    assert solvent("audit", "verify")[:2] == (0, "The trail is intact: 6 entries, 63 decisions.\n")
    copy = row(database, 1) | {"position": 3, "subject": made[2].id}
    run(database, put(3, **copy), put(1, caller="another"), entries.delete().filter_by(position=5))
    ran = solvent("audit", "verify")
    first, third, fourth, fifth, verdict = ran.out.splitlines()
    assert fourth.endswith("or else the seal before it was.")
    assert (made[0].id in first, made[2].id in third, ran.status) == (True, True, 1)
    assert fifth.startswith("Entry 5 was removed.")
    assert "does NOT verify" in verdict
    assert "--head takes" in solvent("audit", "verify", "--head", "5").err


@pytest.mark.parametrize("position", [0, -5, LAST + 1, LAST + 9])
def test_an_inserted_entry_is_named_and_stops_no_writer(database, made, position):
    run(database, entries.insert().values(row(database, SINGLE) | {"position": position}))
    assert breaches(database)
    trail.add(database, trail.note("remark", "ann", {}))
    assert f"ntry {position} " in " ".join(breaches(database))


def test_a_tail_that_is_cut_off_shows_even_after_more_is_written(database, made):
    run(database, entries.delete().where(c.position >= OUTCOME))
    assert breaches(database) == ["Entries 5 to 6 were removed."]
    run(database, head.update().values(position=BLOCK, link=row(database, BLOCK)["seal"]))
    assert "cut off" in breaches(database)[0]
    trail.add(database, trail.note("remark", "ann", {}))
    assert "cut off" in breaches(database)[0]


def test_only_a_filed_head_exposes_an_older_copy_of_the_database(database, made):
    with database.reading() as connection:
        older = connection.execute(head.select()).one()._mapping
    trail.add(database, trail.note("remark", "ann", {"said": "this"}))
    filed = head_digest(database)
    assert breaches(database, filed) == []
    run(database, entries.delete().where(c.position > LAST), head.update().values(older))
    assert breaches(database) == []
    assert "filed at entry 7" in breaches(database, filed)[0]
    trail.add(database, trail.note("remark", "ann", {"said": "that"}))
    assert "filed at entry 7" in breaches(database, filed)[0]


def test_a_borrower_cannot_be_hidden_from_the_search(database, made):
    first = sa.select(sa.func.min(borrowers.c.bucket)).scalar_subquery()
    run(database, borrowers.delete().where(borrowers.c.bucket == first))
    assert "index of borrowers" in breaches(database)[0]


def test_a_purge_can_be_neither_undone_nor_forged_nor_used_to_hide_a_change(database, made):
    filed, whole = head_digest(database), row(database, BLOCK)
    purge(database, Purge(borrower=made[1].borrower), "ann")
    purge(database, Purge(borrower=made[12].borrower), "ann")
    assert breaches(database, filed) == []
    first, purged = row(database, 1), row(database, BLOCK)

    run(database, put(BLOCK, **whole))
    assert "Entry 4 was purged, and has been put back." in breaches(database)
    run(database, put(BLOCK, **purged))
    emptied = row(database, SINGLE) | {name: first[name] for name in list(first)[:5]}
    run(database, put(1, **emptied))
    assert [text[:8] for text in breaches(database)] == ["Entry 1 "]
    run(database, put(1, **first), put(BLOCK, caller="another"))
    purge(database, Purge(borrower=made[13].borrower), "ann")
    assert [text[:8] for text in breaches(database)] == ["Entry 4 "]


def test_entries_under_another_secret_are_not_believed(
    database, made, solvent, monkeypatch, tmp_path
):
    secret = "the secret of another replica"
    trail.add(Database(Settings(seal_secret=secret)), trail.note("remark", "eve", {}))
    monkeypatch.setenv("SOLVENT_HOME", str(database.settings.home))
    assert "From entry 7 on, 1 cannot be checked" in solvent("audit", "verify").out
    (tmp_path / "other.key").write_text(f"{secret}\r\n", "utf-8-sig")
    assert solvent("audit", "verify", "--secret-file", tmp_path / "other.key").status == 0
    assert (database.settings.home / "seal.key").stat().st_mode & 0o777 == 0o600


def test_a_promotion_keeps_its_reason(database, made, solvent):
    assert "It passed validation" in solvent("promotions").out

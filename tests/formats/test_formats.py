"""What an earlier release stored still opens, and gives the same results. The data is simulated."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.fields.records import from_records
from solvent.scoring.bundle import FORMAT, Bundle
from solvent.scoring.forms import FORMS
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.scoring.target import Target
from solvent.settings import Settings
from solvent.store import keys, promotions
from solvent.store.database import Database
from solvent.training.recipe import Recipe
from solvent.values import names_of
from tests.formats.make import HEADERS, KEY, fetch
from tests.monitoring.trail import breaches, marked

HERE = Path(__file__).parent
each_format = pytest.mark.parametrize("folder", sorted(HERE.glob("[0-9]*")), ids=lambda f: f.name)


def flat(document, path=""):
    if not isinstance(document, dict | list):
        return {path: document}
    items = document.items() if isinstance(document, dict) else enumerate(document)
    return {k: v for key, part in items for k, v in flat(part, f"{path}/{key}").items()}


def lost(now, then):
    """What was there and no longer is. A later release may have added more."""
    now = flat(now)
    return [
        path
        for path, value in flat(then).items()
        if now.get(path) != (pytest.approx(value, abs=1e-6) if type(value) is float else value)
    ]


def test_the_current_format_has_fixtures_of_every_form():
    stored = "".join(path.read_text() for path in HERE.glob(f"{FORMAT}*/bundles/*/model.json"))
    assert [kind for kind in FORMS if f'"kind": "{kind}"' not in stored] == []


@each_format
def test_bundles_give_the_decisions_that_they_gave(folder):
    decisions = json.loads((folder / "answers.json").read_text())["/v1/decisions"]["decisions"]
    scorers = {path.name: Scorer.load(path, path.name, 1) for path in folder.glob("bundles/*")}
    assert {decision["model"]["name"] for decision in decisions} == scorers.keys()
    for decision in decisions:
        scorer, then = scorers[decision["model"]["name"]], decision["output"]
        scores = scorer.score(from_records(scorer.schema, [decision["input"]]))
        (now,) = documents(scorer, scores, [decision["id"]])
        assert not lost(
            now, {k: v for k, v in then.items() if k not in ("decision_id", "warnings")}
        )


@each_format
def test_the_database_opens_whole(folder, home, monkeypatch):
    home.mkdir()
    monkeypatch.setenv("SOLVENT_SEAL_SECRET", KEY)
    shutil.copy(folder / "solvent.db", home)
    database = Database(Settings())
    stored = {"environment": {"admin"}} | ({} if folder.name == "1" else {"approver": {"approve"}})
    assert {key.name: key.scopes for key in keys.every(database)} == stored
    assert [*marked(database, "outcome").values()] == [1]
    assert len(promotions.history(database)) == len([*folder.glob("bundles/*")])
    assert breaches(database) == []
    with TestClient(create_app(), headers=HEADERS) as client:
        for path, answer in json.loads((folder / "answers.json").read_text()).items():
            assert not lost(fetch(client, path), answer), path


@each_format
def test_the_recipe_opens_whole(folder):
    then = tomllib.loads((folder / "recipe.toml").read_text())
    del then["data"]["file"]
    for key in ("positive", "negative"):  # one value is written back as a list of one
        then["data"][key] = names_of(then["data"][key])
    recipe = Recipe.load(folder / "recipe.toml")
    assert recipe.data.outcome.horizon == then["data"].pop("horizon", 1)
    assert not lost(tomllib.loads(recipe.to_toml()), then)


def test_a_bundle_of_format_1_learns_what_it_predicts_from_its_recipe():
    folder, recipe = HERE / "1" / "bundles" / "history", (HERE / "1" / "recipe.toml").read_text()
    assert (
        Bundle.load(folder).target == Bundle.load(folder, recipe).target == Target(column="default")
    )
    for old, new in (
        ('positive = "1"', 'positive = "late"'),
        ("horizon = 1", "horizon = 4"),
        ("target_is_status = false", "target_is_status = true"),
    ):
        recipe = recipe.replace(old, new)
    expected = Target(column="default", positive=["late"], horizon=4, is_status=True)
    assert Bundle.unpack(Bundle.load(folder, recipe).pack()).target == expected

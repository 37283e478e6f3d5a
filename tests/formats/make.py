"""Writes the fixtures of a new format: `python -m tests.formats.make FOLDER`.

Run it when the bundle, the recipe or the database changes form. Never rewrite an older folder.
"""

import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
import xgboost as xgb
from fastapi.testclient import TestClient

import solvent
from solvent.api.application import create_app
from solvent.lifecycle.registration import register
from solvent.lifetime.training import train_lifetime
from solvent.registry.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.store import keys
from solvent.training.data.source import TrainingTable
from solvent.training.recipe import Recipe
from tests.support import train_on

KEY = "a-key-for-the-fixtures-only"
HEADERS = {"Authorization": f"Bearer {KEY}", "Accept": "application/json"}
SMALL = {
    "symmetric": {"rounds": 15, "max_depth": 3},
    "xgboost": {"rounds": 15, "max_depth": 3},
    "forest": {"trees": 3, "max_depth": 10, "min_samples_leaf": 10},
    "knn": {"most_rows": 100},
    "rbf_svm": {"centres": 20},
    "network": {"layers": [4]},
}
POLICY = {
    "approve": {"pd": 0.02},
    "refer": {"pd": 0.1},
    "rules": [{"code": "R1", "when": "staff_years < 3", "action": "decline", "reason": "Too new"}],
}


def models():
    """With the imported one they hold every form, both pools, history, codes and a policy."""
    firms = SAMPLES["sme"](rows=1500).frame
    coded = pl.when(pl.int_range(pl.len()) % 20 == 0).then(-9).otherwise("firm_age")
    firms = firms.with_columns(firm_age=coded)
    rules = {"firm_age": {"special_codes": [-9], "group": "size", "reason": "The firm is young"}}
    for name in ("auto", "lda", "forest", "knn", "rbf_svm", "network"):
        model = {"learners": [name], "settings": SMALL}
        yield firms, train_on(firms, name=name, model=model, fields=rules, scale={"pd_floor": 0.01})
    fields = {"staff_years": {"expression": "employees * firm_age"}}
    model = {"learners": ["scorecard"]}
    yield firms, train_on(firms, name="policy", model=model, fields=fields, policy=POLICY)

    loans = SAMPLES["loans"](rows=40_000).frame
    recipe = Recipe.load(resource("models") / "loans.toml")
    yield loans, train_lifetime(recipe, table=TrainingTable.of(loans)).trained

    banks = SAMPLES["bank"](rows=4000).frame
    sections = {
        "data": {"id": "bank_id", "time": "year"},
        "history": {"lags": 1, "changes": [1], "means": [2], "fields": ["tier1_capital"]},
        "fields": {"tier1_capital": {"floor": 6}},
        "model": {"learners": ["logistic", "xgboost"], "pool": "linear", "settings": SMALL},
    }
    yield banks, train_on(banks, name="history", **sections)


def imported():
    firms = SAMPLES["sme"](rows=3000).frame.select("equity_ratio", "firm_age", "default")
    rows = firms[:1500].to_pandas()
    own = xgb.XGBClassifier(n_estimators=5, max_depth=2).fit(rows.iloc[:, :2], rows["default"])
    solvent.import_model(own, firms[1500:], target="default", name="imported")
    return firms


def fetch(client, path):
    if path.endswith("/result"):
        lines = client.get(path, headers={"Accept": "application/x-ndjson"}).raise_for_status()
        return [json.loads(line) for line in lines.text.splitlines()]
    return client.get(path).raise_for_status().json()


def make(folder: Path, home: str) -> None:
    os.environ.update(SOLVENT_HOME=home, SOLVENT_SEAL_SECRET=KEY)
    catalogue, frames = Catalogue(), {"imported": imported()}
    for frame, trained in models():
        recipe = trained.candidate.dataset.recipe
        register(catalogue, trained, files={"report.html": ""})
        frames[recipe.name] = frame
    (folder / "recipe.toml").write_text(recipe.updated({"data": {"file": "banks.csv"}}).to_toml())

    os.environ["SOLVENT_API_KEY"] = KEY
    approver = keys.create(catalogue.database, "approver", ["approve"])
    with TestClient(create_app(), headers=HEADERS) as client:

        def post(path, **request):
            return client.post(f"/v1/{path}", **request).raise_for_status()

        for name, frame in frames.items():
            catalogue.load(name, 1).bundle.save(folder / "bundles" / name)
            # A batch that is large enough is stored as a block, and a smaller one row by row.
            file = frame.head(60 if name == "policy" else 3).write_csv()
            answer = post(f"models/{name}/batch", content=file, headers={"Idempotency-Key": name})
        decision = answer.json()["results"][0]["decision_id"]
        outcome = {"decision_id": decision, "default": True}
        post(f"models/{name}/outcomes", json={"outcomes": [outcome]})
        post(f"decisions/{decision}/overrides", json={"action": "refer", "reason": "A visit"})
        said = {"version": 1, "comment": "Minute 14"}
        post(f"models/{name}/approvals", json=said, headers={"Authorization": f"Bearer {approver}"})
        job = post(f"models/{name}/jobs", content=file).headers["location"]
        while client.get(job).json()["state"] in ("queued", "running"):
            time.sleep(0.2)
        paths = "/v1/decisions", f"/v1/models/{name}/approvals", job, f"{job}/result"
        answers = {path: fetch(client, path) for path in paths}
    with closing(sqlite3.connect(Path(home, "solvent.db"))) as database:
        database.execute("VACUUM INTO ?", [str(folder / "solvent.db")])
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with (
        TemporaryDirectory() as scratch,
        patch.dict(os.environ, LOGNAME="modeller"),
        patch("socket.gethostname", lambda: "example"),
    ):
        make(Path(sys.argv[1]), scratch)

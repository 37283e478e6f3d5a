"""Writes the fixtures of a new format: `python -m tests.formats.make FOLDER`.

Run it when the bundle, the recipe or the database changes form. Never rewrite an older folder.
"""

import json
import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.samples import SAMPLES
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


def models():
    """Between them they hold every form, both pools, history and special codes."""
    firms = SAMPLES["sme"](rows=1500).frame
    coded = pl.when(pl.int_range(pl.len()) % 20 == 0).then(-9).otherwise("firm_age")
    firms = firms.with_columns(firm_age=coded)
    rules = {"firm_age": {"special_codes": [-9], "group": "size", "reason": "The firm is young"}}
    for name in ("auto", "lda", "forest", "knn", "rbf_svm", "network"):
        model = {"learners": [name], "settings": SMALL}
        yield firms, {"name": name, "model": model, "fields": rules, "scale": {"pd_floor": 0.01}}
    yield (
        SAMPLES["bank"](rows=4000).frame,
        {
            "name": "history",
            "data": {"id": "bank_id", "time": "year"},
            "history": {"lags": 1, "changes": [1], "means": [2], "fields": ["tier1_capital"]},
            "model": {"learners": ["logistic", "xgboost"], "pool": "linear", "settings": SMALL},
        },
    )


def fetch(client, path):
    if path.endswith("/result"):
        lines = client.get(path, headers={"Accept": "application/x-ndjson"}).raise_for_status()
        return [json.loads(line) for line in lines.text.splitlines()]
    return client.get(path).raise_for_status().json()


def make(folder: Path, home: str) -> None:
    os.environ["SOLVENT_HOME"] = home
    catalogue, files = Catalogue(), {}
    for frame, sections in models():
        trained, name = train_on(frame, **sections), sections["name"]
        trained.bundle.save(folder / "bundles" / name)
        register(catalogue, trained, files={"report.html": ""})
        files[name] = frame.head(3).write_csv()
    (folder / "recipe.toml").write_text(
        trained.candidate.dataset.recipe.updated({"data": {"file": "banks.csv"}}).to_toml()
    )

    os.environ["SOLVENT_API_KEY"] = KEY
    with TestClient(create_app(), headers=HEADERS) as client:
        for name, file in files.items():
            retry = {"Idempotency-Key": name}
            answer = client.post(f"/v1/models/{name}/batch", content=file, headers=retry).json()
        outcome = {"decision_id": answer["results"][0]["decision_id"], "default": True}
        client.post(f"/v1/models/{name}/outcomes", json={"outcomes": [outcome]}).raise_for_status()
        job = client.post(f"/v1/models/{name}/jobs", content=file).headers["location"]
        while client.get(job).json()["state"] in ("queued", "running"):
            time.sleep(0.2)
        answers = {path: fetch(client, path) for path in ("/v1/decisions", job, f"{job}/result")}
    with closing(sqlite3.connect(Path(home, "solvent.db"))) as database, database:
        database.execute("UPDATE promotions SET actor = 'modeller@example'")
        database.commit()
        database.execute("VACUUM INTO ?", [str(Path(home, "copy.db"))])
    shutil.copy(Path(home, "copy.db"), folder / "solvent.db")
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), scratch)

"""What users do, as named pieces of work. Each may use what those before it have left."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import httpx2
import orjson
import polars as pl
import xgboost as xgb

import solvent
from benchmarks.load import solvent_server
from benchmarks.models import Subject, records
from solvent.fields.schema import Schema
from solvent.registry.catalogue import Catalogue
from solvent.reports.form import WhatIfForm
from solvent.samples.history import loan_book
from solvent.store import keys

FEW, MANY = 10, 10_000
ROWS = f"{MANY:,} rows"
Work = Callable[[], object]
Works = Iterator[tuple[str, Work]]


class User:
    """With a home, and beside it a folder for files."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.folder = catalogue, catalogue.settings.home.parent
        self.env = {"SOLVENT_HOME": str(catalogue.settings.home)}

    def command(self, *arguments: object) -> Work:
        def run() -> None:
            whole, env = [sys.executable, "-m", "solvent", *map(str, arguments)], os.environ
            ran = subprocess.run(
                whole, env=env | self.env, cwd=self.folder, capture_output=True, text=True
            )
            if ran.returncode not in (0, 3):  # 3 is a red light
                raise SystemExit(f"{arguments}: {ran.stderr}")

        return run

    @contextmanager
    def client(self, name: str, first: dict) -> Iterator[httpx2.Client]:
        """Of a service that has scored the `first` record with this model."""
        key = keys.create(self.catalogue.database, "everything", ["admin"])
        with (
            solvent_server(self.catalogue, name, [first], self.folder, pinned=False) as server,
            httpx2.Client(
                base_url=server.url.partition("/v1")[0],
                headers={"Authorization": f"Bearer {key}"},
                event_hooks={"response": [httpx2.Response.raise_for_status]},
                timeout=300,
                trust_env=False,
            ) as http,
        ):
            yield http


def of_a_model(user: User, model: Subject) -> Works:
    scorer, target = model.trained.scorer, model.trained.bundle.target.column
    rows = model.frame.select(
        *(
            pl.col(field.name).cast(pl.String if field.categories else pl.Float64)
            for field in scorer.schema.inputs
        ),
        default=pl.col(target).cast(pl.Int8),
    ).sample(MANY, with_replacement=True, seed=0)
    riskiest_first = (-scorer.pd(model.x)).argsort()[:1]
    (refused,) = records(scorer.schema, model.frame[riskiest_first])
    with user.client(scorer.name, refused) as http:
        yield from _over_http(http, scorer.name, scorer.schema, rows, refused)
    yield from _commands(user, scorer.name, rows)
    with patch.dict(os.environ, user.env):
        yield from _from_python(user, scorer.name, rows)


def _over_http(
    http: httpx2.Client, name: str, schema: Schema, rows: pl.DataFrame, refused: dict
) -> Works:
    model, sent = f"/v1/models/{name}", records(schema, rows)
    file = rows.drop("default").with_row_index("id").write_csv().encode()

    def post(route: str, body: object) -> Work:
        content = body if isinstance(body, bytes) else orjson.dumps(body)
        return partial(http.post, f"{model}/{route}", content=content)

    def job() -> None:
        address = post("jobs", file)().headers["location"]
        while http.get(address).json()["state"] in ("queued", "running"):
            time.sleep(0.02)
        http.get(f"{address}/result", headers={"Accept": "text/csv"})

    yield "`/score`", post("score", refused)
    yield "`/stress`", post("stress", refused)
    yield f"`/batch`, {FEW} records", post("batch", {"records": sent[:FEW]})
    yield f"`/batch`, {MANY:,} records", post("batch", {"records": sent})
    yield f"`/batch`, {ROWS} of CSV", post("batch", file)
    yield f"`/jobs`, {ROWS}, to the result", job
    plan = {"plan": orjson.dumps({"scenarios": [{"name": "shock", "uniform": 0.5}]}).decode()}
    shocked = partial(http.post, f"{model}/scenarios", files={"file": file}, data=plan)
    yield f"`/scenarios`, {ROWS}", shocked
    outcomes = rows.select("default").with_row_index("id").write_csv().encode()
    yield f"`/outcomes`, {ROWS}", post("outcomes", outcomes)
    yield "`/monitoring`, of the trail", partial(http.get, f"{model}/monitoring")

    decision = f"/v1/decisions/{post('score', refused)().json()['decision_id']}"
    yield "`/decisions`, by borrower", partial(http.get, "/v1/decisions?borrower=4321")
    yield "`/notice`", partial(http.get, f"{decision}/notice")
    ruling = {"action": "approve", "reason": "A guarantor has signed"}
    yield "`/overrides`", partial(http.post, f"{decision}/overrides", json=ruling)
    yield "The model's page", partial(http.get, f"/models/{name}")
    form = {WhatIfForm.box(n): "" if v is None else v for n, v in refused["features"].items()}
    yield "A what-if on that page", partial(http.post, f"/models/{name}", data=form)


def _commands(user: User, name: str, rows: pl.DataFrame) -> Works:
    rows.head(FEW).write_csv(user.folder / "few.csv")
    rows.write_csv(user.folder / "many.csv")
    own = rows.with_columns(pl.col(pl.String).cast(pl.Categorical)).to_pandas()
    booster = xgb.XGBClassifier(enable_categorical=True).fit(own.iloc[:, :-1], own["default"])
    booster.save_model(user.folder / "own.json")
    (user.folder / "policy.toml").write_text("[policy]\napprove = { approval_rate = 0.7 }")
    for label, line in (
        (f"`solvent score`, {FEW} rows", f"score {name} few.csv -o out.csv"),
        (f"`solvent score`, {ROWS}", f"score {name} many.csv -o out.csv"),
        (f"`solvent stress`, {ROWS}", f"stress {name} many.csv --uniform 0.5"),
        (f"`solvent monitor`, {ROWS}", f"monitor {name} many.csv"),
        ("`solvent revise`, a policy", f"revise {name} policy.toml"),
        ("`solvent preview`, on the trail", f"preview {name} 2"),
        ("`solvent replay`, of the trail", "replay"),
        ("`solvent audit verify`", "audit verify"),
        ("`solvent decisions export`, the trail", "decisions export -o trail.jsonl"),
        ("`solvent backup`", "backup home.backup"),
        ("`solvent export`, to SQL", f"export {name} --format sql -o model.sql"),
        (
            f"`solvent import`, XGBoost and {ROWS}",
            "import own.json --data many.csv --target default --name own",
        ),
    ):
        yield label, user.command(*line.split())


def _from_python(user: User, name: str, rows: pl.DataFrame) -> Works:
    import mlflow.pyfunc

    model, many = solvent.load(name), rows.drop("default").to_pandas()
    one = many.head(1)
    yield "`model.score`, 1 row", partial(model.score, one)
    yield f"`model.score`, {ROWS}", partial(model.score, many)
    yield f"`model.stress`, {ROWS}", partial(model.stress, many, uniform=0.5)
    yield "`model.revise`, a policy", partial(model.revise, user.folder / "policy.toml")
    mlflow.set_tracking_uri(user.catalogue.settings.tracking_uri)
    pyfunc = mlflow.pyfunc.load_model(f"models:/{name}@champion")
    mlflow.set_tracking_uri(None)  # or later homes would be taken for this one
    yield "pyfunc, 1 row", partial(pyfunc.predict, one)
    yield f"pyfunc, {ROWS}", partial(pyfunc.predict, many)
    yield f"pyfunc's raw model, {ROWS}", partial(pyfunc.get_raw_model().predict, many)


def of_the_samples(user: User) -> Works:
    """The features that take a model of another kind."""
    user.command("samples")()
    book, plan = loan_book(MANY), user.folder / "samples" / "loans_plan.toml"
    book.write_csv(user.folder / "book.csv")
    for label, line in (
        ("`solvent train`, a lifetime model", "train samples/loans.toml"),
        (f"`solvent lifetime`, {MANY:,} loans", f"lifetime loans book.csv --plan {plan} -o o.csv"),
        ("`solvent systemic run`", "systemic run samples/economies.toml"),
        ("`solvent compare`, eight learners", "compare samples/mortgage.toml"),
    ):
        yield label, user.command(*line.split())

    model = solvent.Model(user.catalogue, scorer := user.catalogue.load("loans"))
    with user.client("loans", {"features": scorer.schema.example}) as http:
        for count in (FEW, MANY):
            loans = book.head(count)
            sent = partial(http.post, "/v1/models/loans/lifetime", content=loans.write_csv())
            yield f"`/lifetime`, {count:,} loans", sent
            yield f"`model.lifetime`, {count:,} loans", partial(model.lifetime, loans, plan)
        systemic = "/v1/systemic/economies"
        yield "`/forecasts`", partial(http.get, f"{systemic}/forecasts")
        shock = {"economy": "E01", "predictors": {"world_interest_rate": 5}}
        yield "`/what-if`", partial(http.post, f"{systemic}/what-if", json=shock)

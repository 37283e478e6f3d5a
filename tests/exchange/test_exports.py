"""Each export, in its real engine, against the service."""

import csv
import io
import shutil
from functools import cache

import numpy as np
import polars as pl
import psycopg
import pytest
import sqlglot
from onnx import TensorProto, helper

from solvent.errors import InputError, SolventError
from solvent.exchange.exports import engines, export, pmml, points, sql, sql_expressions
from solvent.exchange.exports.dialects import DUCKDB, POSTGRES, SQLITE, dialect_named, quoted
from solvent.exchange.exports.onnx_graph import Graph
from solvent.exchange.exports.onnx_model import model_bytes
from solvent.exchange.exports.portable import split_points
from solvent.exchange.exports.probes import probe_rows
from solvent.exchange.exports.query import SqlBuilder
from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.expressions import bind, parse
from solvent.fields.numbers import to_numbers
from solvent.interface.model import Model
from solvent.scoring.bundle import Bundle
from solvent.scoring.forms.composite import Link, Sum
from solvent.scoring.forms.trees import Tree, Trees
from solvent.scoring.results import score_frame
from solvent.scoring.scorer import Scorer
from solvent.tables.reading import read_table
from tests.fields.test_expressions import FIELDS, grid, random_expressions
from tests.support import QUICK, ROOT, missing, public, train_on

JOB = 'Job "title"; --'
JOBS = ["O'Brien's", "=1+1", "Straße", "Ärztin", "007", "a\\b <&> %s", "pd_1", "self employed"]
RULES = {
    "age": {"special_codes": [-9], "valid": [18, 110]},
    "income": {"group": "means"},
    "debt": {"group": "means", "description": "The borrower's debt"},
}
EDGES = ["a / b", "ln(a)", "sqrt(a)", "exp(200 * a)", "exp(-200 * a)", "power(a, b)", "a % b"]
EDGES += ["power(a, 999 * b)", "ln(0)", "round(a / 3, 2)", "sign(a) * log(b, 8)"]
MODELS = {
    "scorecard": {"learners": ["scorecard"], "settings": {"scorecard": {"shape": "binned"}}},
    "logistic": {"learners": ["logistic"]},
    "boosted": QUICK,
}


def borrowers(rows=1500):
    random = np.random.default_rng(0)
    age, income = random.integers(18, 80, rows), random.lognormal(10, 0.5, rows).round(2)
    debt, job = (income * random.random(rows)).round(1), random.integers(len(JOBS), size=rows)
    risk = -1.5 + 2 * debt / income - (age - 40) / 25 + job % 3 - 1
    gaps = random.random((3, rows)) < 0.1
    return pl.DataFrame(
        {
            "age": np.where(gaps[0], -9, age),
            "income": np.where(gaps[1], np.nan, income),
            "debt": debt,
            JOB: [None if gap else JOBS[k] for k, gap in zip(job, gaps[2], strict=True)],
            "default": (random.logistic(size=rows) < risk).astype(int),
        },
        nan_to_null=True,
    )


@cache
def scorer_of(kind):
    if kind == "derived":
        derived = {
            "burden": {"expression": "debt / income"},
            "young": {"expression": f"age < 30 AND {quoted(JOB)} <> '007'"},
        }
        data = {"ignore": ["debt", JOB], "keep": ["age"]}
        return train_on(
            borrowers(), fields=RULES | derived, data=data, model=MODELS["logistic"]
        ).scorer
    if kind.startswith("format 1"):
        return Scorer(Bundle.load(ROOT / "tests/formats/1/bundles" / kind.split()[-1]))
    if kind == "linked":
        trees, lines = scorer_of("boosted").bundle, scorer_of("logistic").bundle
        members = [Link(inner=bundle.form, function="sigmoid") for bundle in (trees, lines)]
        pool = Link(inner=Sum(parts=members, weights=(0.6, 0.4)), function="logit")
        return Scorer(trees.replace(form=pool))
    if kind == "deep":
        return Scorer(scorer_of("logistic").bundle.replace(form=deep_trees()))
    if kind == "whole":
        scale = {"whole_points": True}
        return train_on(borrowers(), fields=RULES, model=MODELS["scorecard"], scale=scale).scorer
    if kind == "alike":  # as an imported model may be
        bundle = scorer_of("scorecard").bundle
        *numbers, job = bundle.fields.fields
        fields = [*numbers, job.replace(categories=("a", "A", "a b", "a  b", *JOBS[:4]))]
        return Scorer(bundle.replace(fields=bundle.fields.replace(inputs=fields, fields=fields)))
    if kind in ("gap", "refused"):
        bundle = scorer_of("scorecard").bundle
        fields = [f.replace(unseen=kind) if f.categories else f for f in bundle.fields.fields]
        scale = bundle.scale.replace(pd_floor=0.1, whole_points=True)
        schema = bundle.fields.replace(inputs=fields, fields=fields)
        return Scorer(bundle.replace(fields=schema, scale=scale))
    return train_on(borrowers(), fields=RULES, model=MODELS[kind]).scorer


def deep_trees(depth=40):
    """A chain of splits on the age, and a tree that is only a leaf."""
    splits, count = np.arange(depth), 2 * depth + 1
    left, right = np.full((2, count), -1)
    left[splits], right[splits] = splits + 1, splits + depth + 1
    cuts = np.resize(75.1 - 1.3 * splits, count)
    chain = Tree(left, right, [0] * count, cuts, [False] * count, np.sin(np.arange(count)))
    leaf = Tree([-1], [-1], [0], [0], [False], [-1.0])
    return Trees.of(Encoder.of([Curve.line(0).with_gap(np.nan)]), [chain, leaf])


@pytest.fixture
def in_postgres(postgres):
    def run(statement, rows):
        kinds = {pl.String: "text", pl.Float64: "float8", pl.Int64: "bigint"}
        columns = ", ".join(f"{quoted(c.name)} {kinds[c.dtype]}" for c in rows)
        with psycopg.connect(f"postgresql://solvent@127.0.0.1:{postgres.port}/postgres") as server:
            server.execute(f"SET jit = off; CREATE TEMPORARY TABLE borrowers ({columns})")
            with server.cursor().copy("COPY borrowers FROM STDIN") as copy:
                for row in rows.iter_rows():
                    copy.write_row(row)
            return engines.fetched(server.execute(statement))

    return run


@pytest.fixture(params=[SQLITE, DUCKDB, POSTGRES], ids=lambda dialect: dialect.name)
def database(request):
    run = {SQLITE: engines.in_sqlite, DUCKDB: engines.in_duckdb}.get(request.param)
    return request.param, run or request.getfixturevalue("in_postgres")


def assert_as_served(scorer, rows, found):
    served = score_frame(scorer, rows)
    assert served["pd"].n_unique() > 10
    for theirs in found:
        ours = served[theirs.name]
        if ours.dtype.is_float():
            np.testing.assert_allclose(theirs.to_numpy(), ours.to_numpy(), rtol=0, atol=1e-9)
        elif theirs.name == "error":
            assert all(a == b or a.startswith(b) for a, b in zip(ours, theirs, strict=True))
        else:
            assert theirs.to_list() == ours.to_list(), theirs.name


KINDS = [
    *MODELS,
    "derived",
    "linked",
    "deep",
    "gap",
    "refused",
    "alike",
    "whole",
    "format 1 auto",
    "format 1 forest",
]


@pytest.mark.parametrize("kind", KINDS)
def test_sql_gives_the_served_results(kind, database):
    (dialect, run), scorer = database, scorer_of(kind)
    rows = probe_rows(scorer.bundle)
    found = run(sql.statement(scorer, dialect, "borrowers", id=""), rows)
    assert {"row", "pd", "label", "grade", "points", "error", "model_version"} <= {*found.columns}
    if kind in MODELS:
        assert ("reason_code_4" in found) == (kind != "boosted")
        assert found["error"].n_unique() >= 3
    assert_as_served(scorer, rows, found)


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_gives_the_served_pd(kind):
    scorer = scorer_of(kind)
    rows = probe_rows(scorer.bundle)
    assert_as_served(scorer, rows, engines.in_onnxruntime(model_bytes(scorer), rows))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scorecard", "logistic", "gap", "refused", "alike"])
def test_pmml_gives_the_served_points_and_reasons(kind):
    if not shutil.which("java"):
        missing("Java is not installed")
    bundle = scorer_of(kind).bundle
    fields = [field.replace(group=None) for field in bundle.fields.fields]
    scorer = Scorer(bundle.replace(fields=bundle.fields.replace(fields=fields)))
    assert_pmml_as_served(scorer, probe_rows(bundle))


def assert_pmml_as_served(scorer, rows):
    found, served = engines.in_pypmml(pmml.document(scorer), rows), score_frame(scorer, rows)
    assert_as_served(scorer, rows, found["pd", "points"])
    for name in (f"reason_code_{rank}" for rank in range(1, 5)):
        given = served[name].is_not_null()
        assert found[name].filter(given).to_list() == served[name].drop_nulls().to_list()
        assert found[name].filter(served["pd"].is_null()).is_null().all()


def test_expressions_give_the_same_results_in_each_database(database):
    dialect, run = database
    program, x = bind([*map(parse, EDGES + random_expressions(60))], FIELDS), grid()
    query = SqlBuilder(dialect)
    columns = [query.read("given", query.source(field.name)) for field in FIELDS]
    written = sql_expressions.written(query, program, columns)
    outputs = {f"e{k}": column for k, column in enumerate(written)}
    rows = pl.DataFrame(x, ["a", "b", "region"]).fill_nan(None)
    found = run(query.select(outputs, "borrowers"), rows).cast(pl.Float64)
    np.testing.assert_allclose(found.to_numpy(), program(x), rtol=1e-12)


def test_expressions_give_the_same_results_in_onnx():
    program, x = bind([*map(parse, EDGES + random_expressions(60))], FIELDS), grid()
    names = [field.name for field in FIELDS]
    graph = Graph(names)
    graph("Concat", *map(graph.as_column, graph.program(program, names)), axis=1)
    given = [helper.make_tensor_value_info(n, TensorProto.DOUBLE, [None]) for n in names]
    result = helper.make_tensor_value_info(graph.nodes[-1].output[0], TensorProto.DOUBLE, None)
    body = helper.make_graph(graph.nodes, "test", given, [result], graph.constants)
    model = helper.make_model(body, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    found = engines.in_onnxruntime(model.SerializeToString(), pl.DataFrame(x, names))["pd"]
    np.testing.assert_allclose(found.to_numpy(), program(x), rtol=1e-12, atol=1e-300)


def test_a_split_falls_where_single_precision_flips():
    random = np.random.default_rng(0)
    cuts = np.float32([0, 1, -1, 0.1, 3e38, *random.normal(size=500) * 1e3])
    leaves = [Tree([1, -1, -1], [2, -1, -1], [0] * 3, [c] * 3, [False] * 3, [0] * 3) for c in cuts]
    at = split_points(Trees.of(Encoder.of([Curve.line(0)]), leaves))[::3]
    assert (at.astype(np.float32) >= cuts).all()
    assert (np.nextafter(at, -np.inf).astype(np.float32) < cuts).all()


def test_sqlite_reads_numbers_that_are_stored_as_text():
    scorer = scorer_of("logistic")
    rows = borrowers(4).drop("default").with_columns(income=pl.Series(["25000.5", "", "NA", "abc"]))
    found = engines.in_sqlite(sql.statement(scorer, SQLITE, "borrowers"), rows)
    assert found["pd"].is_null().to_list() == [False, False, False, True]
    np.testing.assert_allclose(found["pd"], score_frame(scorer, rows)["pd"])


def test_an_absent_column_is_an_error_in_sqlite_and_ids_are_carried():
    statement = sql.statement(scorer_of("logistic"), SQLITE, "borrowers", "key", ["default"])
    rows = borrowers(3).with_columns(key=pl.Series(["x", "y", "z"]))
    found = engines.in_sqlite(statement, rows)
    assert found["key", "default"].equals(rows["key", "default"])
    with pytest.raises(Exception, match="no such column"):
        engines.in_sqlite(statement, rows.drop(JOB))


@pytest.mark.parametrize("name", ["tsql", "snowflake", "bigquery", "mysql", "oracle", "spark"])
def test_other_dialects_keep_users_text_as_text(name):
    scorer = scorer_of("scorecard")
    (tree,) = sqlglot.parse(sql.statement(scorer, dialect_named(name), "risk.loans"), read=name)
    assert {"o'brien's", "a\\b <&> %s"} <= {n.name for n in tree.find_all(sqlglot.exp.Literal)}
    assert JOB in {node.name for node in tree.find_all(sqlglot.exp.Column)}


def test_the_points_table_lists_every_line_with_its_evidence():
    frame = borrowers()
    trained = train_on(frame, fields=RULES, model=MODELS["scorecard"], split={"holdout": 0})
    table = points.frame(trained.scorer)
    jobs = table.filter(field=JOB)
    assert sorted(jobs["category"].drop_nulls()) == sorted(JOBS)
    assert jobs["kind"].to_list()[-2:] == ["missing", "other"]
    line, y = jobs.row(by_predicate=pl.col("category") == "007", named=True), frame["default"]
    own = frame.filter(pl.col(JOB) == "007")["default"]
    good, bad = (1 - own).sum() / (1 - y).sum(), own.sum() / y.sum()
    assert (line["rows"], line["defaults"]) == (len(own), own.sum())
    assert line["woe"] == pytest.approx(np.log(good / bad))
    assert line["iv"] == pytest.approx((good - bad) * np.log(good / bad))
    assert table.filter(field="age")["rows"].sum() == frame.height
    assert table.filter(kind="special")["field", "from"].rows() == [("age", -9)]


def test_whole_points_are_whole_on_every_line():
    lines = points.frame(scorer_of("whole")).filter(pl.col("kind") != "threshold")
    assert (lines["points"].drop_nulls() % 1 == 0).all()


def test_no_category_is_a_formula_in_a_spreadsheet(tmp_path):
    export(scorer_of("scorecard"), "points", tmp_path / "points.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "points.csv").read_text("utf-8"))))
    assert "'=1+1" in {row["category"] for row in rows}
    export(scorer_of("scorecard"), "points", tmp_path / "points.xlsx")
    assert "=1+1" in pl.read_excel(tmp_path / "points.xlsx", infer_schema_length=0)["category"]


@pytest.mark.parametrize(
    ("kind", "format", "options", "message"),
    [
        ("boosted", "points", {}, "not a sum of points"),
        ("boosted", "pmml", {}, "not a sum of points"),
        ("logistic", "excel", {}, "no format 'excel'"),
        ("logistic", "points", {}, "does not say what to write"),
        ("logistic", "onnx", {"table": "t"}, "sql format only"),
        ("logistic", "sql", {"dialect": "snowflak"}, "Did you mean 'snowflake'"),
        ("logistic", "sql", {"carry": ["PD"]}, "name of a result"),
    ],
)
def test_what_cannot_be_exported_says_why(kind, format, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export(scorer_of(kind), format, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_history_and_other_learners_are_refused(tmp_path):
    with pytest.raises(InputError, match="earlier periods"):
        export(scorer_of("format 1 history"), "sql", tmp_path / "out")
    with pytest.raises(InputError, match="neighbours model"):
        export(scorer_of("format 1 knn"), "onnx", tmp_path / "out")


def test_an_export_that_differs_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr("solvent.exchange.exports.sql_forms.split_points", lambda t: t.threshold)
    with pytest.raises(SolventError, match="'pd' differs"):
        export(scorer_of("boosted"), "sql", tmp_path / "model.sql")
    assert not list(tmp_path.iterdir())


def test_the_command_and_python_write_the_same_file(solvent, catalogue, tmp_path):
    ran = solvent("export", "mortgage", "--format", "sql", "--output", tmp_path / "model.sql")
    assert (ran.status, "In SQLite" in ran.out, "not run in postgres" in ran.out) == (0, True, True)
    written = (tmp_path / "model.sql").read_text("utf-8")
    assert written.startswith("-- Solvent model mortgage, version 1")
    Model(catalogue, catalogue.load("mortgage")).export("sql", tmp_path / "again.sql")
    assert (tmp_path / "again.sql").read_text("utf-8") == written


PUBLIC = {
    "hmeq.csv": {"target": "Default"},
    "german.data": {"target": "column_21", "positive": "2"},
    "lending_club_2007.csv.gz": {"target": "loan_status", "positive": "Charged Off"},
}


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["scorecard", "auto"])
@pytest.mark.parametrize("name", PUBLIC)
def test_on_public_data(name, learner, in_postgres):
    frame = read_table(public(name))
    frame = frame.sample(min(frame.height, 3000), seed=0)
    scorer = train_on(frame, data=PUBLIC[name], model={"learners": [learner]}).scorer
    probes = probe_rows(scorer.bundle)
    real = pl.DataFrame(as_stored(frame[f.name], f) for f in scorer.schema.inputs).head(700)
    rows = pl.concat([real, probes])
    runs = {SQLITE: engines.in_sqlite, DUCKDB: engines.in_duckdb, POSTGRES: in_postgres}
    for dialect, run in runs.items():
        assert_as_served(scorer, rows, run(sql.statement(scorer, dialect, "borrowers", ""), rows))
    assert_as_served(scorer, rows, engines.in_onnxruntime(model_bytes(scorer), rows))
    if learner == "scorecard":
        assert_pmml_as_served(scorer, rows.gather_every(4))


def as_stored(column, field):
    if field.kind == "category":
        return column.cast(pl.String)
    return pl.Series(column.name, to_numbers(column)[0], nan_to_null=True)

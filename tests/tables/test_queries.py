"""A query as a table, on real SQLite and PostgreSQL. The data is simulated."""

import traceback

import polars as pl
import pytest
import sqlalchemy as sa

from solvent.errors import InputError
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.tables import queries
from solvent.tables.queries import Query, without_password
from solvent.tables.reading import Table
from tests.support import free_port

PASSWORD = "hunter2"
SQL = 'SELECT loan_id, ltv, dsti, "default" FROM loans ORDER BY n'


@pytest.fixture(scope="module")
def loans():
    return SAMPLES["mortgage"](rows=1500, seed=5).frame


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path, loans):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path / 'book.db'}"
    else:
        url = request.getfixturevalue("postgres").new_database().replace("@", f":{PASSWORD}@")
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    loans.with_row_index("n").to_pandas().astype({"n": int}).to_sql("loans", engine, index=False)
    engine.dispose()
    return url


def test_a_query_is_scored_in_parts_as_its_rows_are(
    url, loans, mortgage, solvent, tmp_path, monkeypatch
):
    monkeypatch.setattr(queries, "_CELLS_AT_ONCE", 5_000)
    sql = "SELECT * FROM loans WHERE 'a:b' LIKE '%:b' ORDER BY n"
    assert max(frame.height for frame in Table(Query(url, sql)).frames()) < 1000
    ran = solvent("score", "mortgage", url, "--query", sql, "-o", tmp_path / "out.parquet")
    assert ran.status == 0, ran.err
    scored, shown = pl.read_parquet(tmp_path / "out.parquet"), ["loan_id", "pd", "reason_1"]
    assert scored[shown].equals(score_frame(mortgage.scorer, loans)[shown])


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT * FROM absent", "absent"),
        ("DELETE FROM loans RETURNING *", "failed"),
        ("DROP TABLE loans", "failed"),
        ("SELECT n, n FROM loans", "two columns named 'n'"),
    ],
)
def test_a_bad_query_is_named_and_changes_nothing(url, sql, cause):
    with pytest.raises(InputError, match=cause) as raised:
        Table(Query(url, sql)).read()
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))
    assert Table(Query(url, "SELECT count(*) AS n FROM loans")).read().item() == "1500"


def test_each_type_becomes_the_text_that_a_file_would_hold(postgres):
    sql = """SELECT 12345678901234567890::numeric AS a, 1.250::numeric AS b, 7::float8 AS c,
        'NaN'::float8 AS d, true AS e, date '2008-03-31' AS f, timestamp '2008-03-31' AS g,
        '007'::char(6) AS h"""
    assert Table(Query(postgres.new_database(), sql)).read().rows() == [
        ("12345678901234567890", "1.250", "7", None, "true", "2008-03-31", "2008-03-31", "007")
    ]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{secret}@127.0.0.1:{port}/book",
        "postgres://me@127.0.0.1:{port}/book?password={secret}",
        "postgresql://me:a@{secret}@127.0.0.1:{port}/book",
        "postgresql://me:{secret}/book",
        "nosuch://me:{secret}@127.0.0.1:{port}/book",
    ],
)
def test_no_failure_shows_the_password(url):
    query = Query(url.format(secret=PASSWORD, port=free_port()), "SELECT 1")
    with pytest.raises(InputError) as raised:
        Table(query).read()
    assert PASSWORD not in repr(query) + "".join(traceback.format_exception(raised.value))


def test_a_url_is_stored_without_its_secrets():
    url = f"postgresql://me:{PASSWORD}@db:5432/book?sslmode=require&sslpassword=x"
    assert without_password(url) == "postgresql://me@db:5432/book?sslmode=require"


def test_mistakes_on_the_command_line_lose_nothing(solvent, tmp_path):
    url, out = f"sqlite:///{tmp_path / 'book.csv'}", tmp_path / "out.csv"
    assert "go together" in solvent("score", "mortgage", url, "-o", out).err
    assert "no database" in solvent("score", "mortgage", url, "--query", "SELECT 1", "-o", out).err
    ran = solvent("score", "mortgage", url, "--query", "SELECT 1", "-o", tmp_path / "book.csv")
    assert "overwrite the input" in ran.err
    assert not [*tmp_path.iterdir()]

import random
import subprocess
import sys
from datetime import date, datetime

import duckdb
import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.expressions import Expression, bind, parse
from solvent.fields.expressions.frames import evaluate
from solvent.fields.schema import UNSEEN, Field

NAN = np.nan
REGIONS = ("east", "north", "south")
FIELDS = (
    Field(name="a"),
    Field(name="b"),
    Field(name="region", kind="category", categories=REGIONS),
)


def random_number(draw, depth):
    if depth == 0:
        return draw.choice(["a", "b", "a", "b", "0e0", "2e0", "(-1.5e0)"])
    a, b = random_number(draw, depth - 1), random_number(draw, draw.randrange(depth))
    test = random_condition(draw, depth - 1)
    return draw.choice(
        [
            *(f"({a} {sign} {b})" for sign in "+-*"),
            f"({a} / nullif({b}, 0))",
            *(f"{name}({a})" for name in ("abs", "floor", "ceil", "round", "-")),
            *(f"{name}({a}, {b})" for name in ("least", "greatest", "coalesce", "nullif")),
            f"(CASE WHEN {test} THEN {a} ELSE {b} END)",
            f"(CASE {a} WHEN 2 THEN {b} WHEN 0 THEN a END)",
        ]
    )


def random_condition(draw, depth):
    if depth == 0:
        return draw.choice(
            [
                *("a < b", "a >= 2", "b <> 0", "a IS NULL", "region = 'south'", "region > 'f'"),
                *("region NOT IN ('east', 'north')", "region LIKE '%o_th'", "region IS NOT NULL"),
                *("a IN (2, NULL)", "coalesce(region, 'east') = 'east'", "length(region) = 4"),
            ]
        )
    p, q = random_condition(draw, depth - 1), random_condition(draw, draw.randrange(depth))
    a, b = random_number(draw, depth - 1), random_number(draw, 0)
    return draw.choice(
        [
            *(f"({p} AND {q})", f"({p} OR {q})", f"(NOT {p})", f"(({p}) IS NOT FALSE)"),
            *(f"({a} {sign} {b})" for sign in ("<", "<=", "=", "!=", ">", "IS DISTINCT FROM")),
            f"({a} NOT BETWEEN {b} AND 3)",
        ]
    )


def random_expressions(count):
    draw = random.Random(0)
    kinds = (random_number, random_condition)
    return [draw.choice(kinds)(draw, draw.randrange(4)) for _ in range(count)]


def grid():
    values = [NAN, -2.5, 0, 0.5, 2, 7]
    return np.array([(a, b, r) for a in values for b in values for r in (NAN, 0, 1, 2)])


def test_random_expressions_agree_with_duckdb():
    x, texts = grid(), random_expressions(200)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE t (a DOUBLE, b DOUBLE, region TEXT)")
        rows = [[None if np.isnan(v) else v for v in row] for row in x.tolist()]
        rows = [(a, b, None if r is None else REGIONS[int(r)]) for a, b, r in rows]
        database.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
        query = f"SELECT {', '.join(f'({text})::DOUBLE' for text in texts)} FROM t"
        expected = np.array(database.execute(query).fetchall(), dtype=float)
    stored = [Expression.model_validate_json(parse(text).model_dump_json()) for text in texts]
    program = bind(stored, FIELDS)
    found = program(x)
    for k, text in enumerate(texts):
        np.testing.assert_array_equal(found[:, k], expected[:, k], err_msg=text)
    np.testing.assert_array_equal(np.vstack([program(row[None]) for row in x]), found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / (b - 2)", NAN),
        ("ln(a)", NAN),
        ("sqrt(a)", NAN),
        ("exp(1000 * b)", NAN),
        ("1 / exp(1000 * b)", NAN),
        ("power(NULL, 0)", NAN),
        ("7 / 2", 3.5),
        ("a % b", -1),
        ("b ^ 3 + log(100) + log(2, 4) + sign(a)", 11),
        ("round(a / 3, 2)", -2.33),
        ("cast(a / 2 AS int)", -3),
        ("(a < 0) + (B == 2) + if(`b` > 5, 1, 0)", 2),
        ("upper(left(\"Region\", 2)) = 'SO' AND ends_with(region, 'th')", 1),
    ],
)
def test_worked_values(text, expected):
    found = bind([parse(text)], FIELDS)(np.array([[-7.0, 2, 2]]))
    np.testing.assert_allclose(found, [[expected]])


def test_a_new_category_equals_no_known_one():
    texts = ["region = 'SOUTH '", "region <> 'south'", "region IS NULL", "region LIKE 's%'"]
    found = bind([*map(parse, texts)], FIELDS)(np.array([[0, 0, UNSEEN], [0, 0, 2]]))
    np.testing.assert_array_equal(found, [[0, 1, 0, NAN], [1, 0, 0, 1]])


def test_a_special_code_can_be_named_and_is_no_magnitude():
    texts = ["n = 98", "n IN (96, 98)", "n IS NULL", "n >= 3", "n + 1"]
    program = bind([*map(parse, texts)], [Field(name="n", special_codes=(96, 98))])
    found = program(np.array([[98.0], [4.0]]))
    np.testing.assert_array_equal(found, [[1, 1, 0, NAN, NAN], [0, 0, 0, 1, 5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("regoin = 'south'", "no column 'regoin'. Did you mean 'region'"),
        ("region = 'suoth'", "no category 'suoth'. Did you mean 'south'"),
        ("a > avg(a)", "other rows"),
        ("lag(a) OVER () > 1", "other rows"),
        ("a IN (SELECT 1)", "other rows"),
        ("wobble(a) > 1", "(?i)wobble.* is not supported"),
        ("random() > 0.5", "not supported"),
        ("a > 1; b > 1", "not supported"),
        ("a +", "cannot be read"),
        ("region = 'south", "cannot be read"),
        ("", "cannot be read"),
        ("a + 1", "condition is needed"),
        ("region > 1", "'region' is text"),
        ("a > 1e999", "too large"),
        ("a" + " - 1" * 50 + " > 0", "nested"),
        ("(" * 500 + "a" + ")" * 500, "cannot be read"),
    ],
)
def test_what_is_refused_is_named(text, message):
    with pytest.raises(InputError, match=message):
        bind([parse(text)], FIELDS, conditions=True)


@pytest.mark.parametrize(
    "text",
    [
        "day >= '2020-06-01'",
        "day > DATE '2020-01-31' AND year(day) = 2021",
        "extract(month FROM day) = 3",
        "moment = '2021-03-01'",
        "active",
        "active = TRUE",
        "loan_amount BETWEEN 1000 AND 2000",
        "kind <> 'other' AND kind < day IS FALSE",
    ],
)
def test_filters_on_a_table(text):
    frame = pl.DataFrame(
        {
            "day": [date(2020, 1, 31), date(2021, 3, 1), None],
            "moment": [datetime(2020, 1, 31), datetime(2021, 3, 1), None],
            "active": [False, True, None],
            "Loan Amount": ["5", "$1,500.00", "n/a"],
            "kind": ["Other", "car", " "],
        }
    )
    found = evaluate(parse(text), frame, lambda c: c.name == "Loan Amount", condition=True)
    assert (found == 1).tolist() == [False, True, False]


def test_running_needs_no_parser():
    code = "import sys, solvent.fields.expressions; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

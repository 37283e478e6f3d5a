"""No borrower is lost, and a row's result depends on that row and the model alone."""

import io
import random

import polars as pl
import pytest

from solvent.batch.files import score_file
from solvent.errors import InputError
from solvent.fields.frames import from_frame
from solvent.fields.schema import Field, Schema
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.tables.options import ReadOptions
from solvent.tables.reading import Table, read_table
from solvent.tables.writing import table_bytes
from tests.support import dataset_of

FIELDS = (
    Field(name="rating", kind="category", categories=("average", "good", "very poor")),
    Field(name="dti", typical=0.4, seen=(0, 3)),
    Field(name="bureau", typical=650, seen=(400, 850)),
)
SCHEMA = Schema(inputs=FIELDS, fields=FIELDS)
RATINGS = "rating,dti,bureau\ngood,0.2,700\ngood,0.4,650\ngood,0.7,600\n"
FIRMS = "id,rating,dti,bureau\nA,good,0.2,700\nB,good,0.4,650\nC,good,0.7,600\n"


def read(text, **options):
    return Table(text.encode(), ReadOptions(**options), SCHEMA, inputs_only=True).read()


@pytest.mark.parametrize(
    "text",
    [
        RATINGS + "average,0.3,",
        RATINGS + "Average,,",
        RATINGS + "average,1.3,1950",
        RATINGS + "very poor,,",
        RATINGS + "mean,0.3,",
        RATINGS + ",,EUR 700",
        FIRMS + "Total,,0.3,640",
        FIRMS + "Total,good,0.3,",
    ],
)
def test_a_last_row_that_the_model_can_score_is_kept(text):
    assert read(text).height == 4


@pytest.mark.parametrize(
    "text",
    [
        FIRMS + "Total,,1.3,1950",
        FIRMS + "Total,,,",
        FIRMS + "Made by the loan system",
        RATINGS + "Total,1.3,1950\nSource: the bureau",
    ],
)
def test_plain_totals_and_remarks_are_skipped(text):
    assert read(text).height == 3


@pytest.mark.parametrize("text", [FIRMS + ",,1.3,1950", RATINGS + "not rated,,"])
def test_a_doubt_about_the_last_row_is_a_question(text):
    with pytest.raises(InputError, match="--footer 1"):
        read(text)
    assert (read(text, footer=0).height, read(text, footer=1).height) == (4, 3)


def test_a_short_last_line_is_not_taken_for_totals():
    with pytest.raises(InputError, match="Line 5 has 2 cells"):
        read(RATINGS + "average,0.3")


def test_training_keeps_a_last_row_of_a_category_that_recurs():
    assert read_table(f"{RATINGS}average,0.1,500\naverage,0.3,\n".encode()).height == 5


@pytest.mark.parametrize("kind", ["csv", "jsonl", "xlsx", "parquet"])
def test_a_row_is_read_as_it_is_alone(kind):
    def outcomes(rows):
        frame = pl.DataFrame(rows, dict.fromkeys(SCHEMA.names, pl.String), orient="row")
        table = Table(table_bytes(frame, kind), schema=SCHEMA, inputs_only=True)
        found = from_frame(SCHEMA, table.read())
        return [
            (str(found.values[k]), found.faults.get(k), found.warnings.get(k))
            for k in range(len(found))
        ]

    draw = random.Random(0)
    cells = (
        ["good", "average", "Average", "very poor", "total", "mean", "#N/A", None],
        ["0.8%", "40%", "0.008", "0.4", "250%", "n/a", "5-", None],
        ["640", "6.5%", "700.5", "$ 610", "1e2"],
    )
    rows = [[draw.choice(column) for column in cells] for _ in range(25)]
    alone = [outcomes([row])[0] for row in rows]
    assert {bool(faults) for _, faults, _ in alone} == {True, False}
    for _ in range(25):
        some = draw.choices(range(len(rows)), k=draw.randint(2, 12))
        assert outcomes([rows[k] for k in some]) == [alone[k] for k in some]


def test_every_door_gives_a_row_its_own_result(mortgage, client, tmp_path):
    draw, frame = random.Random(1), SAMPLES["mortgage"](rows=30, seed=4).frame.cast(pl.String)
    for field in mortgage.scorer.schema.inputs:
        odd = ["average", "#N/A", None] if field.categories else ["0.8%", "40%", "abc", None]
        for row in draw.sample(range(30), 3):
            frame[row, field.name] = draw.choice(odd)
    shown = ["pd", "reason_code_1", "warnings", "error"]
    alone = pl.concat(score_frame(mortgage.scorer, row)[shown] for row in frame.iter_slices(1))
    assert 0 < alone["error"].count() < 30
    for _ in range(3):
        some = draw.choices(range(30), k=40)
        frame[some].write_csv(tmp_path / "in.csv")
        score_file(mortgage.scorer, tmp_path / "in.csv", tmp_path / "out.parquet")
        answer = client.post(
            "/v1/models/mortgage/batch",
            content=(tmp_path / "in.csv").read_bytes(),
            headers={"Accept": "application/vnd.apache.parquet"},
        )
        for scored in (
            score_frame(mortgage.scorer, frame[some]),
            pl.read_parquet(tmp_path / "out.parquet"),
            pl.read_parquet(io.BytesIO(answer.content)),
        ):
            assert scored[shown].equals(alone[some])


def loans(**columns):
    draw = random.Random(0)
    frame = {name: draw.choices(values, k=400) for name, values in columns.items()}
    return pl.DataFrame(frame | {"default": draw.choices([0, 0, 0, 1], k=400)})


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "1-", "2", "2-", "5", "5-"], "category"),
        ([*map(str, range(1, 20)), "10-", "NR"], "category"),
        (["1200.50-", "5-", "300", "12"], "number"),
    ],
)
def test_notches_are_categories_and_debits_are_numbers(values, kind):
    (field,) = dataset_of(loans(rating=values)).schema.inputs
    assert field.kind == kind


def test_a_model_trained_on_percentages_takes_all_of_them():
    frame = loans(use=["0.8%", "45%", "60%", "55%", "890%"])
    assert not from_frame(dataset_of(frame).schema, frame).faults

"""Reasons that can go in a letter."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from solvent.errors import InputError
from solvent.fields.frames import from_frame
from solvent.fields.rows import check
from solvent.fields.schema import UNSEEN, Field, Schema
from solvent.samples import SAMPLES
from solvent.scoring.bundle import Bundle
from solvent.scoring.reasons import ReasonRules, Reasons
from solvent.scoring.results import documents, score_frame
from solvent.scoring.scorer import Scorer
from solvent.scoring.upgrades import upgraded
from solvent.training.field_rule import FieldRule
from solvent.values import parse

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1" / "bundles"


def reasons_for(shap, x, reference=(0.0,), default=False, **rules):
    names = "abcdef"[: len(x)]
    fields = tuple(Field(name=n, missing_seen=True, **rules.get(n, {})) for n in names)
    schema = Schema(inputs=fields, fields=fields)
    reasons = Reasons(schema, np.tile(np.array(reference)[:, None], len(x)), ReasonRules())
    rows = check(schema, np.array([x], float), defaultdict(list))
    chosen = [k for k in reasons(rows, np.array([shap], float), np.array([default]))[0] if k >= 0]
    assert {*chosen} <= {reasons.position(j, value) for j, value in enumerate(x)}
    return [reasons.table[k] for k in chosen]


def texts_for(*arguments, **rules):
    return [reason["text"] for reason in reasons_for(*arguments, **rules)]


def test_only_harmful_fields_are_reasons():
    assert reasons_for([0.2, -1, 0, 0.9, -0.1, 1e-9], [-1, 1, 1, 1, 1, 1]) == [
        {"field": "d", "code": "d:high", "text": "d is high"},
        {"field": "a", "code": "a:low", "text": "a is low"},
    ]
    assert len(reasons_for([1, 2, 3, 4, 5, 6], [1] * 6)) == 4


def test_a_field_that_adds_next_to_nothing_is_no_reason_unless_a_refusal_has_no_other():
    assert texts_for([0.8, 0.06, 0.04], [1, 1, 1], default=True) == ["a is high", "b is high"]
    assert texts_for([0.03, 0.04], [1, 1]) == []
    assert texts_for([0.03, 0.04], [1, 1], default=True) == ["b is high"]


def test_a_value_on_the_safe_side_of_the_median_is_not_called_low():
    rising, shap, x = np.arange(-10, 11) / 9, [4, 3, 2, 1], [-0.1, -0.9, 0.1, -0.9]
    middle = "is at a level linked to higher risk"
    found = texts_for(shap, x, rising, d={"direction": 1})
    assert found == [f"a {middle}", "b is low", "c is high", "d is not low enough"]
    assert texts_for(shap, x, -rising) == ["a is low", "b is low", f"c {middle}", "d is low"]


@pytest.mark.parametrize("reference", [(0, 0, 1, 1), (1, 1, 0, 0), (1, 1, 1, 0)])
@pytest.mark.parametrize("typical", [0, 1])
def test_a_flag_is_never_between_0_and_1(reference, typical):
    flag = {"whole": True, "seen": (0, 1), "typical": typical}
    assert texts_for([2, 1], [0, 1], reference, a=flag, b=flag) == ["a is 0", "b is above 0"]


NUMBER = {
    "special_codes": (-7, 9_999_999),
    "reasons": {
        **{case: case.upper() for case in ("high", "low", "middle", "missing")},
        "special_codes": {"-7.0": "NO RECORD", "9999999": "UNKNOWN"},
    },
}
CATEGORY = {
    "kind": "category",
    "categories": ("Clerk", "None"),
    "reasons": {"new": "NEW", "categories": {"clerk": "CLERK", "None": "NO JOB"}},
}


@pytest.mark.parametrize(
    ("field", "value", "code", "text"),
    [
        (NUMBER, 1, "a:high", "HIGH"),
        (NUMBER, -1, "a:low", "LOW"),
        (NUMBER, 0, "a:middle", "MIDDLE"),
        (NUMBER, np.nan, "a:missing", "MISSING"),
        (NUMBER, -7, "a:special=-7", "NO RECORD"),
        (NUMBER, 9_999_999, "a:special=9999999", "UNKNOWN"),
        (CATEGORY, 0, "a:category=clerk", "CLERK"),
        (CATEGORY, 1, "a:category=none", "NO JOB"),
        (CATEGORY, UNSEEN, "a:new", "NEW"),
    ],
)
def test_a_recipe_words_each_case_and_the_code_stays(field, value, code, text):
    def reason(**changes):
        (found,) = reasons_for([1, 0], [value, 0], a=field | changes)
        return found["code"], found["text"]

    assert reason() == reason(reason="ANY") == (code, text)
    assert reason(reasons={}, reason="ANY") == (code, "ANY")
    assert reason(reasons={})[0] == code


@pytest.mark.parametrize("reasons", [{"hihg": "x"}, {"high": " "}, {"special_codes": {"x": "x"}}])
def test_wording_that_cannot_be_used_is_refused(reasons):
    with pytest.raises(InputError, match="reasons"):
        parse(FieldRule, {"reasons": reasons})


def test_a_group_is_one_reason_in_the_words_of_its_strongest_field():
    rules = {"a": {"group": "g", "reason": "Worded"}, "b": {"group": "g"}}
    rules |= {"c": {"group": "h"}, "d": {"group": "h"}}
    assert reasons_for([0.6, 0.5, 5, -6], [1] * 4, **rules) == [
        {"field": "g", "code": "a:high", "text": "Worded"}
    ]


def test_a_table_has_the_codes_of_the_documents_and_wording_needs_no_refit(mortgage):
    frame, scorer = SAMPLES["mortgage"](rows=200, seed=2).frame, mortgage.scorer
    table = score_frame(scorer, frame)
    results = documents(scorer, scorer.score(from_frame(scorer.schema, frame)), [None] * 200)
    codes = table.select(f"reason_code_{k}" for k in range(1, 5)).rows()
    assert [[*filter(None, row)] for row in codes] == [
        [reason["code"] for reason in result["reasons"]] for result in results
    ]
    fields = [field.replace(reason="Ours", reasons={}) for field in scorer.schema.fields]
    reworded = mortgage.bundle.replace(fields=scorer.schema.replace(fields=fields))
    after = score_frame(Scorer(Bundle.unpack(reworded.pack())), frame)
    assert {*after["reason_1"]} - {None} == {"Ours"}
    assert after["pd", "reason_code_1"].equals(table["pd", "reason_code_1"])


def test_format_1_keeps_its_own_words():
    rising = np.arange(-10, 11) / 9
    stored = [
        {"name": "a"},
        {"name": "b", "direction": -1, "reason": "Weak", "special_codes": [98]},
        {"name": "c", "whole": True, "seen": [0, 1]},
    ]
    reference = np.column_stack([rising, rising, rising < 0])
    document = {
        "card": {"target": "default", "notes": []},
        "fields": {"inputs": stored, "fields": stored},
        "baseline": {"fields": [{"codes": [], "expected": []}] * 3},
        "reference": "rows",
    }
    now = upgraded(document, {"rows": reference}, 1, None)
    reasons = Reasons(Schema(**now["fields"]), reference, ReasonRules(**now["reasons"]))
    cases = [(0, -0.1), (1, -1), (1, 1), (1, np.nan), (1, 98), (2, 1)]
    assert [reasons.table[reasons.position(*case)]["text"] for case in cases] == [
        "a is between -0.667 and 0",
        "Weak",
        "b is not high enough",
        "b was not provided",
        "b was given as a special code",
        "c is between 0 and 1",
    ]


def test_format_1_scores_a_new_category_or_an_error_as_the_commonest():
    bundle = Bundle.load(FORMAT_1 / "auto")
    field = next(field for field in bundle.fields.inputs if field.categories)
    assert (field.code("#N/A"), field.stand_in) == (UNSEEN, field.typical)
    assert bundle.reasons.least == 1e-6

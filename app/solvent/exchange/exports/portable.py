"""What every export needs to know of a bundle: whether it can go, and its rules as plain data."""

import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solvent.errors import InputError
from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.numbers import GAP_MARKS
from solvent.fields.rows import LARGEST, Faults, check
from solvent.fields.schema import UNSEEN, Field, Schema, fold
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Link, Sum
from solvent.scoring.forms.trees import Trees
from solvent.scoring.scorer import Scorer
from solvent.values import Floats

LARGEST_EXPONENT = 700.0
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class ValidRange(NamedTuple):
    """A row is refused if this input lies outside `low` to `high`, and is no special code."""

    input: int
    low: float
    high: float
    codes: tuple[float, ...]
    message: str


def title(scorer: Scorer) -> str:
    return f"Solvent model {scorer.name}, version {scorer.version}"


def refusal(scorer: Scorer, format: str, why: str) -> InputError:
    return InputError(f"'{scorer.name}' cannot be exported as {format}: {why}")


def require_portable(scorer: Scorer, format: str) -> None:
    """An export that scores is made of sums and trees, and sees one row."""
    if why := next(_obstacles(scorer), None):
        raise refusal(scorer, format, why)


def _obstacles(scorer: Scorer) -> Iterator[str]:
    for field in scorer.schema.fields:
        if field.derived:
            yield (
                f"'{field.name}' is worked out from earlier periods, and an export sees one row. "
                "Put the lags in columns of the training file, and train without [history]."
            )
    for form in members(scorer.bundle.form):
        if not isinstance(form, Additive | Trees):
            yield (
                f"it holds a {form.kind} model, and only additive and tree models can be written "
                "so. Train it with auto, scorecard, logistic or a tree learner."
            )


def members(form: Form) -> Iterator[Form]:
    """The forms that carry weight, out of the sums and links that hold them."""
    if isinstance(form, Sum):
        for part, weight in zip(form.parts, form.weights, strict=True):
            yield from members(part) if weight else ()
    elif isinstance(form, Link):
        yield from members(form.inner)
    else:
        yield form


def not_additive(scorer: Scorer, format: str) -> InputError:
    return refusal(
        scorer,
        format,
        "its score is not a sum of points for each field. "
        "Train it with the scorecard learner, or export it as sql or onnx.",
    )


def valid_ranges(schema: Schema) -> list[ValidRange]:
    """Each with the service's own message, which a value beyond it brings."""
    found = []
    for j, field in enumerate(schema.inputs):
        low, high = max(field.valid[0], -LARGEST), min(field.valid[1], LARGEST)
        if field.kind == "number":
            ranges = {(-LARGEST, LARGEST): np.inf}
            ranges.setdefault((low, high), -LARGEST if low > -LARGEST else LARGEST)
        else:
            ranges = {(0.0, LARGEST): UNSEEN} if field.unseen == "refused" else {}
        for (low, high), beyond in ranges.items():
            codes = () if beyond == np.inf else field.special_codes
            found.append(ValidRange(j, low, high, codes, _fault(field, beyond)))
    return found


def empty_row_message(schema: Schema) -> str:
    return _fault(schema.inputs[0], np.nan)


def _fault(field: Field, value: float) -> str:
    faults: Faults = defaultdict(list)
    check(Schema(inputs=(field,), fields=(field,)), np.array([[value]]), faults)
    return str(faults[0][0])


def spellings(field: Field) -> dict[str, float]:
    """The code of each text that the field knows, once an engine has lowered and trimmed it.

    Many engines lower only ASCII letters, and none knows that `ß` is `ss` or `3.0` is `3`.
    """
    found = {}
    for known in (" ".join(text.split()) for text in (*field.categories, *GAP_MARKS)):
        cased = (known, known.lower(), known.upper(), known.title(), known.capitalize())
        for typed in (*cased, *(fold(known) + zeros for zeros in ("", ".0", ".00"))):
            for form in (typed, *(unicodedata.normalize(way, typed) for way in ("NFC", "NFD"))):
                for key in (form.lower(), form.translate(_ASCII_LOWER)):
                    if "\0" not in key and (code := field.code(fold(key))) != UNSEEN:
                        found[key] = code
    return found


def by_category(field: Field, curve: Curve) -> Floats:
    """A curve's value for a gap, for a new category and for each known one."""
    codes = np.array([np.nan, field.stand_in, *range(len(field.categories))])
    return Encoder.of([replace(curve, field=0)])(codes[:, None])[:, 0]


def split_points(trees: Trees) -> Floats:
    """For each node, the least double that is not below its threshold in single precision."""
    upper = trees.threshold
    with np.errstate(over="ignore", invalid="ignore"):
        lower = np.nextafter(upper, np.float32(-np.inf))
        ends = np.array([lower, upper], dtype=float).clip(-(2.0**128), 2.0**128)
        middle = ends.mean(axis=0)
        points = np.where(middle.astype(np.float32) < upper, np.nextafter(middle, np.inf), middle)
    return np.where(upper > -np.inf, points, -1e300)


def reason_curve(scorer: Scorer, j: int) -> Curve:
    """From a number field's value to the place of its reason in the scorer's table."""
    reasons, codes = scorer.reasons, scorer.schema.fields[j].special_codes
    low, high = reasons.middles[j]
    edges = sorted({edge for edge in (low, _above(high)) if abs(edge) <= LARGEST})
    inside = [-LARGEST, *edges]
    # A range may start on a special code, which has a reason of its own.
    places = [reasons.position(j, _above(x) if x in codes else x) for x in inside]
    return replace(
        Curve.steps(j, edges, places),
        missing=reasons.position(j, np.nan),
        codes=codes,
        code_values=tuple(reasons.position(j, code) for code in codes),
    )


def _above(value: float) -> float:
    # Never a subnormal number, which some engines take for 0.
    return float(np.nextafter(value, np.inf)) if value else float(np.finfo(float).tiny)

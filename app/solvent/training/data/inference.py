"""The schema that a file implies, under the rules of a recipe."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from solvent.errors import InputError, suggestion
from solvent.fields.numbers import (
    GAP_MARKS,
    are_notches,
    has_percent_signs,
    to_numbers,
    to_texts,
)
from solvent.fields.schema import Derivation, Field, fold
from solvent.fields.wording import code_text
from solvent.training.data import names
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import History
from solvent.values import Floats
from solvent.wording import counted

_DIRECTIONS = {"increasing": 1, "decreasing": -1, None: 0}
_MARKS = r"[_*~'`\"?!#^|@\s]*"
_MARKED_NUMBER = rf"^{_MARKS}-?\d+([.,]\d+)?{_MARKS}$"
_RARE = 10
_IN_WORDS = {"lag": "{} earlier", "change": "change over {}", "mean": "mean of {}"}


def declare(column: pl.Series, rule: FieldRule, codes: Sequence[float] | None = None) -> Field:
    """A field's kind and rules. What training sees of its values is added by `describe`.

    `codes` are the special codes of a number whose rule lists none.
    """
    measured = rule.special_codes or rule.valid or rule.direction or rule.bounds or rule.macro
    measured = bool(measured) or rule.floor is not None
    numbers = holds_numbers(column) and (measured or not _holds_codes(column))
    kind = rule.type or ("number" if numbers else "category")
    if kind == "category" and measured:
        raise InputError(
            f"'{column.name}' is a category, so it takes no special codes, range, floor or "
            "direction, and cannot be a macro field."
        )
    return Field.model_validate(
        {"special_codes": codes if codes and kind == "number" else ()}
        | rule.model_dump(exclude={"type", "direction"}, exclude_none=True)
        | {
            "name": column.name,
            "kind": kind,
            "direction": _DIRECTIONS[rule.direction],
            "categories": _categories(column) if kind == "category" else (),
            "percent": kind == "number" and has_percent_signs(column),
        }
    )


def require_worded_cases(field: Field) -> None:
    """A reason for a case that the field lacks is a slip, which would leave Solvent's own text."""
    codes = [code_text(code) for code in field.special_codes]
    for what, worded, known in (
        ("category", field.reasons.categories, field.categories),
        ("special code", field.reasons.special_codes, codes),
    ):
        for case in worded:
            if fold(case) not in map(fold, known):
                raise InputError(
                    f"The recipe words a reason for '{case}', but '{field.name}' has no such "
                    f"{what}. {suggestion(case, known)}"
                )


def holds_numbers(column: pl.Series) -> bool:
    """Whether a column is numbers, perhaps with a few bad cells or words, or else categories."""
    if are_notches(column):
        return False
    values, bad = to_numbers(column)
    known = values[~np.isnan(values)]
    if not bad.any():
        return True
    texts = column.filter(bad).cast(pl.String)
    others = texts.filter(~texts.str.contains(_MARKED_NUMBER))
    if len(others) <= 0.1 * (len(texts) + len(known)):
        return True
    # `712 pts` and `655 pts` are one kind of fault, however many numbers they carry.
    shapes = others.str.replace_all(r"\d+", "0").n_unique()
    return len(np.unique(known)) > max(20, 10 * shapes)


def _holds_codes(column: pl.Series) -> bool:
    """Whether a column's numbers are labels that recur, such as postcodes."""
    coded = names.is_code(column.name) and column.n_unique() <= len(column) / 2
    return coded and are_whole(to_numbers(column)[0])


def are_whole(values: Floats) -> bool:
    return not (np.floor(values) < values).any()


def _categories(column: pl.Series) -> tuple[str, ...]:
    """Each category in its commonest spelling."""
    counts = to_texts(column).rename("text").value_counts()
    spellings: dict[str, str] = {}
    for text in counts.sort(["count", "text"], descending=[True, False])["text"]:
        spellings.setdefault(fold(text), " ".join(text.split()))
    gaps = ("", *GAP_MARKS)
    return tuple(text for key, text in sorted(spellings.items()) if key not in gaps)


def derived_fields(inputs: Sequence[Field], history: History) -> list[Field]:
    """Each input, followed by what the recipe derives from it."""
    operations = [
        *(("lag", periods) for periods in range(1, history.lags + 1)),
        *(("change", periods) for periods in history.changes),
        *(("mean", periods) for periods in history.means),
    ]
    chosen = {fold(name) for name in history.fields}
    fields = []
    for field in inputs:
        fields.append(field)
        if field.kind == "category" or (chosen and fold(field.name) not in chosen):
            continue
        unworded = field.reasons.replace(low=None, middle=None, high=None)
        for operation, periods in operations:
            rule = Derivation.model_validate(
                {"source": field.name, "operation": operation, "periods": periods}
            )
            about = _IN_WORDS[operation].format(counted(periods, "period"))
            fields.append(
                field.replace(
                    name=rule.name,
                    derived=rule,
                    description=f"{field.description or field.name} ({about})",
                    movable=False,
                    valid=(-np.inf, np.inf),
                    special_codes=field.special_codes if operation == "lag" else (),
                    reason=None if operation == "change" else field.reason,
                    reasons=unworded if operation == "change" else field.reasons,
                    floor=None,
                )
            )
    if twice := [name for name, n in Counter(f.name for f in fields).items() if n > 1]:
        raise InputError(f"The file already has a column '{twice[0]}', which history would make.")
    return fields


def describe(field: Field, column: Floats) -> Field:
    """The field with what these training values show. Categories that they lack are dropped."""
    known = column[field.ordinary(column)]
    field = field.replace(missing_seen=bool(np.isnan(column).any()))
    if not len(known):
        return field
    if field.kind == "category":
        present, counts = np.unique(known.astype(int), return_counts=True)
        categories = tuple(field.categories[k] for k in present)
        rare = tuple(np.flatnonzero(counts < _RARE).tolist())
        return field.replace(categories=categories, typical=float(counts.argmax()), rare=rare)
    return field.replace(
        seen=(float(known.min()), float(known.max())),
        typical=float(np.quantile(known, 0.5, method="lower")),
        whole=are_whole(known),
    )


def recode(before: Field, after: Field, column: Floats) -> Floats:
    """A column as scoring will see it: a category that `describe` has dropped is a new one."""
    if before.categories == after.categories:
        return column
    codes = np.array([*(after.code(category) for category in before.categories), np.nan])
    return codes.take(np.nan_to_num(column, nan=-1).astype(np.int64))

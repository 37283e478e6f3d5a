"""Trees that were fitted on `pandas.get_dummies`, made to read the category columns themselves.

Callers then send `job`, not `job_clerk` and its fellows, and a reason names the borrower's job.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.exchange.imports.foreign import Columns, ForeignModel, category_key, texts_of
from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.numbers import MISSING
from solvent.fields.schema import Field, fold
from solvent.notes import Note
from solvent.scoring.forms.composite import Sum
from solvent.scoring.forms.trees import Trees
from solvent.wording import first_few

_GAP = "nan"
"""The category that `dummy_na` adds."""


class _Dummy(NamedTuple):
    """A feature that is 1 for these of a field's categories, and perhaps for a gap."""

    field: int
    categories: tuple[float, ...]
    gap: bool

    def through(self, curve: Curve) -> Curve:
        """What a curve of the feature is, as a curve of the field."""
        off, on = curve.at(0), curve.at(1)
        constant = Curve.steps(self.field, (), [off])
        return constant.filled(on, self.categories).with_gap(on if self.gap else off)


def on_categories(model: ForeignModel, columns: Columns, checked: bool) -> ForeignModel:
    """Only the features' names say that they are dummies, so the owner's scores must prove it."""
    sources = columns.one_hot([field.name for field in model.fields])
    if model.in_points or not sources:
        return model
    suffixes = defaultdict[str, dict[str, str]](dict)
    for name, source in sources.items():
        suffixes[source][name] = name[len(source) + 1 :]
    listed = first_few([f"'{source}'" for source in suffixes], 8)
    if not checked:
        raise InputError(
            f"The model's features {first_few([*sources], 3)} look like one-hot columns of "
            f"{listed}. Solvent can make them if the model's own PDs prove it right: put those in "
            "a column, and name it with --check. Or give the one-hot columns in the data."
        )

    own = {field.name: field for field in model.fields}
    names = [*dict.fromkeys(sources.get(name, name) for name in own)]
    fields, dummies = [], dict[str, _Dummy]()
    for j, name in enumerate(names):
        if name in suffixes:
            field, found = _category(j, columns.frame[name], [*suffixes[name].values()], model)
            dummies |= zip(suffixes[name], found, strict=True)
        fields.append(field if name in suffixes else own[name])
    places = {name: j for j, name in enumerate(names)}

    def moved(curve: Curve) -> Curve:
        name = model.fields[curve.field].name
        if name in dummies:
            return dummies[name].through(curve)
        return replace(curve, field=places[name])

    assert isinstance(model.form, Sum)
    (trees,) = model.form.parts
    assert isinstance(trees, Trees)
    trees = trees.replace(columns=Encoder.of([*map(moved, trees.columns.curves)]))
    features = Encoder.of([moved(Curve.line(j).with_gap(np.nan)) for j in range(len(own))])
    predict = model.predict or model.form.value
    text = f"The model's one-hot columns are made from {listed}, which callers send as they are."
    return replace(
        model,
        fields=tuple(fields),
        form=model.form.replace(parts=(trees,)),
        predict=lambda x: predict(features(x)),
        notes=(*model.notes, Note("one_hot", text)),
        doubt=f"One-hot columns were made from {listed}, by their names. If the model's were made "
        "another way, or gaps were filled first, give the columns as the model was given them",
    )


def _category(
    j: int, column: pl.Series, suffixes: Sequence[str], model: ForeignModel
) -> tuple[Field, list[_Dummy]]:
    """A category with no dummy, such as the one that `drop_first` leaves out, is 0 in them all."""
    texts = {*texts_of(column)} - {""}
    spare = sorted(texts - {*suffixes})
    alike = {category_key(text): text for text in spare}

    def spellings(suffix: str) -> list[str]:
        if suffix == _GAP:  # pandas reads some words as gaps
            return [text for text in sorted(texts) if fold(text) in MISSING]
        if suffix in texts:
            return [suffix]
        if text := alike.get(category_key(suffix)):
            return [text]
        # LightGBM writes a space as an underscore, and no row shows which this was.
        return [suffix, suffix.replace("_", " ")] if model.library == "lightgbm" else [suffix]

    spelled = [spellings(suffix) for suffix in suffixes]
    categories = tuple(sorted(texts.union(*spelled)))
    field = Field(name=column.name, kind="category", categories=categories, unseen="unlisted")
    return field, [
        _Dummy(j, tuple(sorted({*map(field.code, names)})), gap=suffix == _GAP)
        for suffix, names in zip(suffixes, spelled, strict=True)
    ]

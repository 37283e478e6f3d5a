"""The command line's flags and Python's keywords: shorthand for a recipe, which override one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from solvent.errors import InputError, suggestion
from solvent.fields.schema import fold
from solvent.tables.options import ReadOptions
from solvent.training.recipe import Recipe
from solvent.values import Names, names_of, parse


class RecipeOptions(TypedDict, total=False):
    name: str | None
    target: str | None
    positive: str | int | bool | None
    id: str | None
    time: str | None
    benchmark: str | None
    monotone: bool | None
    ignore: Names | None
    keep: Names | None
    protected: Names | None
    test_from: str | int | None
    holdout: float | None


_SPLIT = ("test_from", "holdout")
_LISTS = ("ignore", "keep", "protected")


def is_recipe(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def recipe_from(source: Path | None, options: Mapping[str, Any], read: ReadOptions) -> Recipe:
    """`source` is a recipe, a data file, or None for a table that the caller holds."""
    known = RecipeOptions.__annotations__
    if unknown := options.keys() - known:
        raise InputError(f"There is no option '{min(unknown)}'. {suggestion(min(unknown), known)}")
    data = {key: value for key, value in options.items() if value is not None}
    top = {"name": data.pop("name")} if "name" in data else {}
    if data.pop("monotone", False):
        top["model"] = {"monotone": True}
    split = {key: data.pop(key) for key in _SPLIT if key in data}
    data |= {key: names_of(data.get(key)) for key in _LISTS}
    if len(split) > 1:
        raise InputError("Give either --test-from or --holdout: each decides the test set.")
    if source is not None and is_recipe(source):
        return _overridden(Recipe.load(source), top, data, split, read)
    needed = {"--target COLUMN": data.get("target"), "--name NAME": top.get("name")}
    if absent := [flag for flag, value in needed.items() if value is None]:
        raise InputError(f"A data file needs {' and '.join(absent)}.")
    data |= {"file": source and source.resolve(), "read": read}
    return parse(Recipe, top | {"data": data, "split": split})


def _overridden(
    recipe: Recipe,
    top: dict[str, Any],
    data: dict[str, Any],
    split: dict[str, Any],
    read: ReadOptions,
) -> Recipe:
    """Columns add to the recipe's: replacing its `ignore` would let a leak back in unseen."""
    named = {fold(name) for key in _LISTS for name in data[key]}
    for key in _LISTS:
        own = [name for name in getattr(recipe.data, key) if fold(name) not in named]
        data[key] = [*own, *data[key]]
    data["read"] = recipe.data.read.replace(**read.model_dump(exclude_none=True))
    if "holdout" in split:
        split["test_from"] = None
    return recipe.updated(top | {"data": data, "split": split})

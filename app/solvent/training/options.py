"""The command line's flags and Python's keywords: shorthand for a recipe, which override one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from solvent.errors import InputError, suggestion
from solvent.fields.schema import fold
from solvent.tables.options import ReadOptions
from solvent.tables.queries import Query, table_source
from solvent.training.recipe import Recipe
from solvent.values import Names, names_of, parse

Value = str | int | bool


class RecipeOptions(TypedDict, total=False):
    name: str | None
    target: str | None
    query: str | None
    positive: Value | Sequence[Value] | None
    negative: Value | Sequence[Value] | None
    horizon: int | None
    count: str | None
    repaid: str | None
    early_end: str | None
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


def recipe_from(source: Path | str | None, options: Mapping[str, Any], read: ReadOptions) -> Recipe:
    """`source` is a recipe, a data file, a database's URL, or None for the caller's own table."""
    if isinstance(source, Path | str) and is_recipe(Path(source)):
        recipe = with_options(Recipe.load(Path(source).expanduser()), options)
        reading = recipe.data.read.replace(**read.model_dump(exclude_none=True))
        return recipe.replace(data=recipe.data.replace(read=reading))
    sections = _sections(options)
    needed = {"--target COLUMN": options.get("target"), "--name NAME": options.get("name")}
    if absent := [flag for flag, value in needed.items() if value is None]:
        raise InputError(f"A data file needs {' and '.join(absent)}.")
    sections["data"] |= source_keys(source, options.get("query")) | {"read": read}
    return parse(Recipe, sections)


def source_keys(source: Path | str | None, query: str | None) -> dict[str, Any]:
    """The keys under `[data]` that name this table, and no other."""
    keys: dict[str, Any] = dict.fromkeys(("file", "sample", "database", "query"))
    if source is None:
        return keys
    table = table_source(str(source), query)
    if isinstance(table, Query):
        return keys | {"database": table.url, "query": table.sql}
    return keys | {"file": table.expanduser().resolve()}


def with_options(recipe: Recipe, options: Mapping[str, Any]) -> Recipe:
    """Columns add to the recipe's: replacing its `ignore` would let a leak back in unseen."""
    sections = _sections(options)
    data, split, own = sections["data"], sections["split"], recipe.data
    named = {fold(name) for key in _LISTS for name in data[key]}
    for key in _LISTS:
        data[key] = [*(name for name in getattr(own, key) if fold(name) not in named), *data[key]]
    for key, other in (("positive", "negative"), ("negative", "positive")):
        if key in data and other not in data:
            taken = {fold(str(value)) for value in data[key]}
            data[other] = [value for value in getattr(own, other) if fold(value) not in taken]
    if own.weight and fold(own.weight) == fold(data.get("count", "")):
        data["weight"] = None
    if "holdout" in split:
        split["test_from"] = None
    return recipe.updated(sections)


def _sections(options: Mapping[str, Any]) -> dict[str, Any]:
    known = RecipeOptions.__annotations__
    if unknown := options.keys() - known:
        raise InputError(f"There is no option '{min(unknown)}'. {suggestion(min(unknown), known)}")
    data = {key: value for key, value in options.items() if value is not None}
    top = {"name": data.pop("name")} if "name" in data else {}
    if data.pop("monotone", False):
        top["model"] = {"monotone": True}
    split = {key: data.pop(key) for key in _SPLIT if key in data}
    if len(split) > 1:
        raise InputError("Give either --test-from or --holdout: each decides the test set.")
    data |= {key: names_of(data.get(key)) for key in _LISTS}
    for key in data.keys() & {"positive", "negative"}:
        if not isinstance(data[key], list | tuple):
            data[key] = [data[key]]
    return top | {"data": data, "split": split}

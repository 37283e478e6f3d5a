"""The flags that `train` and `compare` share, which are shorthand for a recipe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions
    from solvent.training.recipe import Recipe

File = Annotated[Path, Argument(help="A data file, or a recipe (.toml).")]
Target = Annotated[str | None, Option(help="The column that says who defaulted.")]
Positive = Annotated[str | None, Option(help="The target's value for a default.")]
Id = Annotated[str | None, Option(help="The column that names the borrower.")]
Time = Annotated[str | None, Option(help="The column of periods; tests on the latest.")]
TestFrom = Annotated[str | None, Option(help="The first period of the test set.")]
Ignore = Annotated[list[str] | None, Option(help="A column to leave out.")]
Keep = Annotated[list[str] | None, Option(help="A column that screening must keep.")]
Protected = Annotated[
    list[str] | None, Option(help="A column to leave out, and to test for adverse impact.")
]
Selectors = Annotated[
    list[str] | None, Option(help="A field selector, or none. Repeat to compare.")
]
Balancings = Annotated[list[str] | None, Option(help="none, weights or smote. Repeat to compare.")]


def is_recipe(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def recipe_from(
    file: Path, name: str | None, read: "ReadOptions", **flags: dict[str, Any]
) -> "Recipe":
    """Flags are shorthand for a recipe, and override one that is given."""
    from solvent.errors import InputError
    from solvent.training.recipe import Recipe
    from solvent.values import parse

    given: dict[str, Any] = {
        section: {key: value for key, value in values.items() if value is not None}
        for section, values in flags.items()
    }
    if {"test_from", "holdout"} <= given["split"].keys():
        raise InputError("Give either --test-from or --holdout: each decides the test set.")
    given |= {"name": name} if name is not None else {}
    if is_recipe(file):
        recipe = Recipe.load(file)
        given["data"]["read"] = recipe.data.read.replace(**read.model_dump(exclude_none=True))
        _merge(recipe, given)
        return recipe.updated(given)
    needed = {"--target COLUMN": given["data"].get("target"), "--name NAME": name}
    if absent := [flag for flag, value in needed.items() if value is None]:
        raise InputError(f"A data file needs {' and '.join(absent)}.")
    given["data"] |= {"file": file.resolve(), "read": read}
    return parse(Recipe, given)


def _merge(recipe: "Recipe", given: dict[str, Any]) -> None:
    """Columns add to the recipe's: replacing its `ignore` would let a leak back in unseen."""
    from solvent.fields.schema import fold

    data, split = given["data"], given["split"]
    added = {key: data.get(key, ()) for key in ("ignore", "keep", "protected")}
    named = {fold(name) for names in added.values() for name in names}
    for key, names in added.items():
        data[key] = [*(own for own in getattr(recipe.data, key) if fold(own) not in named), *names]
    if "holdout" in split:
        split["test_from"] = None

"""The flags that the `systemic` commands share. They are shorthand for a recipe's keys."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from solvent.cli.flag_groups import flag_group

if TYPE_CHECKING:
    from solvent.systemic.recipe import SystemicRecipe
    from solvent.tables.options import ReadOptions

Keys = dict[str, Any]


def _flags(panel: str, **flags: tuple[Any, str]) -> Keys:
    return {
        name: Annotated[kind | None, Option(help=text, rich_help_panel=panel)]
        for name, (kind, text) in flags.items()
    }


dates_distress = flag_group(
    "rule",
    _flags(
        "Dating distress",
        method=(str, "markov, rise or level. By default auto: markov or, if unfit, rise."),
        multiple=(float, "Rise and level rules: distress is this times calm; by default, 2."),
        least_rise=(float, "Rise rule: in the rate's unit; by default, a point."),
        least_years=(float, "The years of data that an economy needs; by default, 10."),
        draws=(int, "Draws kept from each Markov chain; by default, 600."),
    ),
)
"""The command receives them as `rule`: keys of `[distress]`."""

matches_economies = flag_group(
    "matching",
    _flags(
        "Names and other crises",
        crises=(list[str], "KIND=FILE: a list of crises to compare with."),
        same_as=(list[str], "NAME=OTHER: two names of one economy."),
        leave_out=(list[str], "An economy to drop from every table."),
    ),
)
"""The command receives them as `matching`, for `recipe_of`."""


def recipe_of(
    files: list[Path],
    economy: str | None,
    time: str | None,
    read: "ReadOptions",
    matching: Keys,
    first: Keys,
    **keys: Any,
) -> "SystemicRecipe":
    """`first` holds what is said of the first file alone."""
    from solvent.systemic.recipe import SystemicRecipe
    from solvent.values import parse

    panels = [{"file": f.resolve(), "economy": economy, "time": time, "read": read} for f in files]
    panels[0] |= first
    crises = {
        kind: {"file": Path(file).expanduser().resolve(), "economy": economy or "economy"}
        for kind, file in _pairs("--crises", "KIND=FILE", matching.get("crises")).items()
    }
    same_as = _pairs("--same-as", "NAME=OTHER", matching.get("same_as"))
    shared = {"name": "unregistered", "panels": panels, "crises": crises, "same_as": same_as}
    return parse(SystemicRecipe, matching | shared | keys)


def _pairs(flag: str, form: str, given: list[str] | None) -> dict[str, str]:
    from solvent.errors import InputError

    pairs = {}
    for text in given or ():
        key, _, value = map(str.strip, text.partition("="))
        if not (key and value):
            raise InputError(f"{flag} takes {form}, not '{text}'.")
        pairs[key] = value
    return pairs

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from solvent.cli import recipe_flags as flags
from solvent.cli.questions import ending_with_the_command
from solvent.cli.reading import reads_files
from solvent.cli.registration import announce
from solvent.cli.terminal import progress
from solvent.cli.train import summarise

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions

_CARD = "For a points table"


@reads_files
@flags.takes_labelled_rows
def import_model(
    model_file: Annotated[
        Path, Argument(help="An XGBoost, LightGBM or CatBoost model, or a points table.")
    ],
    data: Annotated[Path, Option(help="Labelled rows, best ones that the model has not seen.")],
    given: dict[str, Any],
    name: flags.Name = None,
    check: Annotated[
        str | None, Option(help="A column of the model's own scores, which every row must match.")
    ] = None,
    benchmark: flags.Benchmark = None,
    protected: Annotated[
        list[str] | None, Option(help="A column to test for adverse impact.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(help="A column that is none of the model's unnamed features.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(help="A field that is confirmed as known before the outcome.")
    ] = None,
    reverse: Annotated[
        bool, Option("--reverse", help="The model gives the probability of no default.")
    ] = False,
    base_points: Annotated[
        float | None, Option(help="The score at the base odds.", rich_help_panel=_CARD)
    ] = None,
    base_odds: Annotated[
        float | None, Option(help="Non-defaults per default there.", rich_help_panel=_CARD)
    ] = None,
    pdo: Annotated[
        float | None, Option(help="The points that double the odds.", rich_help_panel=_CARD)
    ] = None,
    special_code: Annotated[
        list[float] | None,
        Option(help="A value of OptBinning's Special bin.", rich_help_panel=_CARD),
    ] = None,
    promote: flags.Promote = False,
    *,
    read: "ReadOptions",
) -> None:
    """Register a model that was fitted elsewhere, with its PDs unchanged."""
    from solvent.registry.background import opening_ahead

    own = {
        "name": name,
        "benchmark": benchmark,
        "protected": protected,
        "ignore": ignore,
        "keep": keep,
    }
    with opening_ahead() as catalogue:
        from solvent.exchange.imports.pipeline import ImportOptions, recipe_for
        from solvent.exchange.imports.sources import ModelFile
        from solvent.lifecycle.imports import import_and_register

        file, recipe = ModelFile.read(model_file), recipe_for(data, given | own, read)
        codes = tuple(special_code or ())
        options = ImportOptions(check, reverse, base_points, base_odds, pdo, codes)
        with ending_with_the_command(), progress() as step:
            registered = import_and_register(catalogue, file, recipe, options, step)
        summarise(registered)
        announce(catalogue, registered, promote)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.registration import announce
from solvent.cli.systemic_flags import Keys, dates_distress, matches_economies, recipe_of
from solvent.cli.systemic_output import (
    print_dating,
    print_impact,
    print_notes,
    print_overlaps,
    print_results,
)
from solvent.cli.terminal import progress

if TYPE_CHECKING:
    from solvent.systemic.recipe import SystemicRecipe
    from solvent.tables.options import ReadOptions

systemic = typer.Typer(help="Date and forecast distress across economies.", no_args_is_help=True)

Files = Annotated[list[Path], Argument(help="Panels, joined on their economy and time columns.")]
Economy = Annotated[str, Option(help="The column that names the economy, region or sector.")]
Time = Annotated[str, Option(help="The column of months, quarters or years.")]
Group = Annotated[str | None, Option(help="A column of the first file that groups economies.")]
Series = Annotated[
    str | None, Option(help="A column of the first file that names each row's series.")
]
Promote = Annotated[bool, Option("--promote", help="Make it the champion at once.")]


@systemic.command()
@reads_files
def index(
    file: Annotated[Path, Argument(help="A row per firm and period, such as a scored file.")],
    economy: Economy,
    time: Time,
    output: Annotated[Path, Option("--output", "-o", help="Where the indices go.")],
    pd: Annotated[str, Option(help="The column of PDs.")] = "pd",
    id: Annotated[str | None, Option(help="The column that names the firm.")] = None,
    capital: Annotated[str | None, Option(help="The weights; by default, equal.")] = None,
    sector: Annotated[str | None, Option(help="A missing capital is its sector's median.")] = None,
    ratio: Annotated[list[str] | None, Option(help="A column to take medians of.")] = None,
    least_firms: Annotated[int, Option(help="The firms that an index needs.")] = 20,
    *,
    read: "ReadOptions",
) -> None:
    """Build each economy's capital-weighted PD index from its firms."""
    from solvent.systemic.outputs import write_indices
    from solvent.systemic.recipe import Firms
    from solvent.values import parse

    columns = {"economy": economy, "time": time, "id": id, "capital": capital, "sector": sector}
    rest = {"file": file, "read": read, "pd": pd, "ratios": ratio or (), "least_firms": least_firms}
    reading = write_indices(parse(Firms, columns | rest), output)
    print_notes(reading.notes)
    grid = reading.grid
    typer.echo(
        f"Indices of {len(grid.economies)} economies, from {grid.labels[0]} to {grid.labels[-1]}, "
        f"are in {output}."
    )


@systemic.command()
@reads_files
@dates_distress
@matches_economies
def regimes(
    file: Annotated[Path, Argument(help="PD indices, or rates of default or bad loans.")],
    economy: Annotated[str | None, Option(help="Omit it if each economy has a column.")] = None,
    time: Annotated[str | None, Option(help="Omit it if each period has a column.")] = None,
    rate: Annotated[str, Option(help="The column of rates, or their series.")] = "pd_index",
    output: Annotated[Path | None, Option("--output", "-o", help="Where the dating goes.")] = None,
    series: Series = None,
    seed: int = 0,
    *,
    rule: Keys,
    matching: Keys,
    read: "ReadOptions",
) -> None:
    """Date episodes of distress."""
    from solvent.errors import InputError
    from solvent.systemic.outputs import write_regimes

    if not (economy or time):
        raise InputError("Give --economy and --time, or for a wide table the one that it has.")
    shape: Keys = {"columns": [rate], "series": series}
    if not (economy and (time or series)):
        shape = {"wide": (rate := "rate")}
    distress = {"rate": rate, **rule}
    recipe = recipe_of([file], economy, time, read, matching, shape, seed=seed, distress=distress)
    print_dating(*write_regimes(recipe, output))
    if output:
        typer.echo(f"The dating is in {output}.")


@systemic.command()
@reads_files
@dates_distress
@matches_economies
def train(
    files: Files,
    name: Annotated[str, Option(help="The name to register the model under.")],
    economy: Economy,
    time: Annotated[str | None, Option(help="Omit it if each period has a column.")] = None,
    rate: Annotated[str | None, Option(help="Date distress from this column of rates.")] = None,
    status: Annotated[str | None, Option(help="Or: a column that is 1 during distress.")] = None,
    dates: Annotated[Path | None, Option(help="Or: a file of --economy, start and end.")] = None,
    label: Annotated[str | None, Option(help="Or: a column that is 1 before distress.")] = None,
    horizon: Annotated[int | None, Option(help="In periods; by default, a year.")] = None,
    backtest_from: Annotated[str | None, Option(help="By default, about halfway.")] = None,
    benchmark: Annotated[str | None, Option(help="A column for the back-test to beat.")] = None,
    dating: Annotated[str, Option(help="Back-test on real_time or whole_sample.")] = "real_time",
    group: Group = None,
    ignore: Annotated[list[str] | None, Option(help="A column that is no predictor.")] = None,
    keep: Annotated[list[str] | None, Option(help="A column that screening must keep.")] = None,
    learner: Annotated[list[str] | None, Option(help="By default, a pool of five.")] = None,
    series: Series = None,
    promote: Promote = False,
    *,
    rule: Keys,
    matching: Keys,
    read: "ReadOptions",
) -> None:
    """Train an early-warning model, back-test it, and register it in MLflow."""
    listed = dates and {"file": dates.resolve(), "economy": economy}
    source = {"rate": rate, "status": status, "label": label, "dates": listed}
    test = {"horizon": horizon, "backtest_from": backtest_from, "dating": dating}
    sections: Keys = {
        "distress": source | rule,
        "warning": test | {"ignore": ignore or (), "keep": keep or (), "benchmark": benchmark},
        "model": {"learners": learner} if learner else {},
    }
    first = {"group": group, "series": series}
    _run(recipe_of(files, economy, time, read, matching, first, name=name, **sections), promote)


@systemic.command()
@reads_files
@matches_economies
def impact(
    files: Files,
    economy: Economy,
    time: Time,
    outcome: Annotated[list[str], Option(help="A column to explain, such as GDP growth.")],
    status: Annotated[
        str, Option(help="The column of distress: 0 or 1, or a probability.")
    ] = "distress_probability",
    banking_crisis: Annotated[str | None, Option(help="A column that is 1 during one.")] = None,
    group: Group = None,
    *,
    matching: Keys,
    read: "ReadOptions",
) -> None:
    """Estimate how outcomes differ during distress."""
    from solvent.systemic.impact import estimate_impact
    from solvent.systemic.overlap import overlaps
    from solvent.systemic.study import load_study

    sections = {
        "distress": {"status": status},
        "impact": {"outcomes": outcome, "banking_crisis": banking_crisis},
    }
    study = load_study(
        recipe_of(files, economy, time, read, matching, {"group": group}, **sections)
    )
    effects, notes = estimate_impact(study, study.dating())
    print_notes([*study.notes, *notes])
    print_impact(effects)
    print_overlaps(overlaps(study, study.dating()))


@systemic.command()
def run(
    recipe: Annotated[Path, Argument(help="A systemic recipe (.toml).")], promote: Promote = False
) -> None:
    """Run every step of a recipe, and register the model with its results and report."""
    from solvent.systemic.recipe import SystemicRecipe

    _run(SystemicRecipe.load(recipe), promote)


def _run(recipe: "SystemicRecipe", promote: bool) -> None:
    from solvent.lifecycle.systemic import publish
    from solvent.registry.catalogue import Catalogue
    from solvent.systemic.pipeline import analyse

    catalogue = Catalogue()
    catalogue.listing()  # find out now, not after the work, that MLflow is down
    with progress() as step:
        analysis = analyse(recipe, step)
        registered = publish(catalogue, analysis, step)
    print_results(analysis.results)
    typer.echo(f"Report: solvent report {recipe.name} --version {registered.version}")
    announce(catalogue, registered, promote)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.registration import announce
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
Method = Annotated[str, Option(help="markov, rise or level; auto is markov or, if unfit, rise.")]
Multiple = Annotated[float, Option(help="Rise and level rules: distress is this times calm.")]
LeastRise = Annotated[
    float | None, Option(help="Rise rule: in the rate's unit; by default, a point.")
]
Series = Annotated[
    str | None, Option(help="A column of the first file that names each row's series.")
]
Crises = Annotated[list[str] | None, Option(help="KIND=FILE: a list of crises to compare with.")]
SameAs = Annotated[list[str] | None, Option(help="NAME=OTHER: two names of one economy.")]
LeaveOut = Annotated[list[str] | None, Option(help="An economy to drop from every table.")]
LeastYears = Annotated[float, Option(help="The years of data that an economy needs.")]
Draws = Annotated[int, Option(help="Draws kept from each Markov chain.")]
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
def regimes(
    file: Annotated[Path, Argument(help="PD indices, or rates of default or bad loans.")],
    economy: Annotated[str | None, Option(help="Omit it if each economy has a column.")] = None,
    time: Annotated[str | None, Option(help="Omit it if each period has a column.")] = None,
    rate: Annotated[str, Option(help="The column of rates, or their series.")] = "pd_index",
    output: Annotated[Path | None, Option("--output", "-o", help="Where the dating goes.")] = None,
    series: Series = None,
    method: Method = "auto",
    multiple: Multiple = 2.0,
    least_rise: LeastRise = None,
    least_years: LeastYears = 10,
    draws: Draws = 600,
    crises: Crises = None,
    same_as: SameAs = None,
    leave_out: LeaveOut = None,
    seed: int = 0,
    *,
    read: "ReadOptions",
) -> None:
    """Date episodes of distress."""
    from solvent.errors import InputError
    from solvent.systemic.outputs import write_regimes

    if not (economy or time):
        raise InputError("Give --economy and --time, or for a wide table the one that it has.")
    shape: dict[str, Any] = {"columns": [rate], "series": series}
    if not (economy and (time or series)):
        shape = {"wide": (rate := "rate")}
    rule: dict[str, Any] = {
        "method": method,
        "multiple": multiple,
        "least_years": least_years,
        "draws": draws,
    }
    rule |= {"least_rise": least_rise}
    keys = _shared(economy, crises, same_as, leave_out) | {"distress": {"rate": rate, **rule}}
    recipe = _recipe([file], economy, time, read, shape, seed=seed, **keys)
    print_dating(*write_regimes(recipe, output))
    if output:
        typer.echo(f"The dating is in {output}.")


@systemic.command()
@reads_files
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
    method: Method = "auto",
    multiple: Multiple = 2.0,
    least_rise: LeastRise = None,
    least_years: LeastYears = 10,
    draws: Draws = 600,
    crises: Crises = None,
    same_as: SameAs = None,
    leave_out: LeaveOut = None,
    promote: Promote = False,
    *,
    read: "ReadOptions",
) -> None:
    """Train an early-warning model, back-test it, and register it in MLflow."""
    listed = dates and {"file": dates.resolve(), "economy": economy}
    source = {"rate": rate, "status": status, "label": label, "dates": listed}
    rule: dict[str, Any] = {
        "method": method,
        "multiple": multiple,
        "least_years": least_years,
        "draws": draws,
    }
    rule |= {"least_rise": least_rise}
    test = {"horizon": horizon, "backtest_from": backtest_from, "dating": dating}
    sections: dict[str, Any] = {
        "distress": source | rule,
        "warning": test | {"ignore": ignore or (), "keep": keep or (), "benchmark": benchmark},
        "model": {"learners": learner} if learner else {},
    } | _shared(economy, crises, same_as, leave_out)
    first = {"group": group, "series": series}
    _run(_recipe(files, economy, time, read, first, name=name, **sections), promote)


@systemic.command()
@reads_files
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
    crises: Crises = None,
    same_as: SameAs = None,
    leave_out: LeaveOut = None,
    *,
    read: "ReadOptions",
) -> None:
    """Estimate how outcomes differ during distress."""
    from solvent.systemic.impact import estimate_impact
    from solvent.systemic.overlap import overlaps
    from solvent.systemic.study import load_study

    sections = {
        "distress": {"status": status},
        "impact": {"outcomes": outcome, "banking_crisis": banking_crisis},
    } | _shared(economy, crises, same_as, leave_out)
    study = load_study(_recipe(files, economy, time, read, {"group": group}, **sections))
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


def _shared(
    economy: str | None,
    crises: list[str] | None,
    same_as: list[str] | None,
    leave_out: list[str] | None,
) -> dict[str, Any]:
    """The recipe's keys for the flags that several commands take."""
    lists = {
        kind: {"file": Path(file).expanduser().resolve(), "economy": economy or "economy"}
        for kind, file in _pairs("--crises", "KIND=FILE", crises).items()
    }
    names = _pairs("--same-as", "NAME=OTHER", same_as)
    return {"crises": lists, "same_as": names, "leave_out": leave_out or ()}


def _pairs(flag: str, form: str, given: list[str] | None) -> dict[str, str]:
    from solvent.errors import InputError

    pairs = {}
    for text in given or ():
        key, _, value = map(str.strip, text.partition("="))
        if not (key and value):
            raise InputError(f"{flag} takes {form}, not '{text}'.")
        pairs[key] = value
    return pairs


def _recipe(
    files: list[Path],
    economy: str | None,
    time: str | None,
    read: "ReadOptions",
    first: dict[str, Any],
    **keys: Any,
) -> "SystemicRecipe":
    """Flags are shorthand for a recipe. `first` holds what is said of the first file alone."""
    from solvent.systemic.recipe import SystemicRecipe
    from solvent.values import parse

    panels = [{"file": f.resolve(), "economy": economy, "time": time, "read": read} for f in files]
    panels[0] |= first
    return parse(SystemicRecipe, {"name": "unregistered", "panels": panels} | keys)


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
    announce(catalogue, registered, promote)

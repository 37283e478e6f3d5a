from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.terminal import print_table

if TYPE_CHECKING:
    from solvent.monitoring.results import Monitoring
    from solvent.tables.options import ReadOptions

ALARM = 3
"""The exit code. 1 and 2 already mean an error and a wrong command line."""


@reads_files
def monitor(
    name: Annotated[str, Argument(help="The model.")],
    file: Annotated[
        Path | None, Argument(help="Rows to check, in place of the stored decisions.")
    ] = None,
    by: Annotated[str | None, Option(help="day, month (the default), quarter or year.")] = None,
    last: Annotated[int | None, Option(help="How many periods; by default, 24.")] = None,
    time: Annotated[str | None, Option(help="The file's column of dates or periods.")] = None,
    version: Annotated[int | None, Option(help="By default, the champion.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save every figure, as .html or .json.")
    ] = None,
    fail_on: Annotated[Literal["red", "amber"], Option(help="What gives exit code 3.")] = "red",
    *,
    read: "ReadOptions",
) -> None:
    """Check a model for drift, and against outcomes. Exits with 3 if something is red."""
    from solvent.errors import InputError
    from solvent.monitoring.file import monitor_file
    from solvent.monitoring.stored import Window, monitor_store
    from solvent.outputs import require_apart, write_file
    from solvent.registry.catalogue import Catalogue
    from solvent.reports.monitoring import monitoring_page
    from solvent.settings import Settings

    if output and output.suffix.lower() not in (".html", ".json"):
        raise InputError("--output must end in .html or .json.")
    require_apart(output, [file])
    if time and not file:
        raise InputError(
            "--time names a column of a file. Stored decisions go by when they were made."
        )
    window, catalogue = Window.of(by, last), Catalogue(Settings.existing())
    scorer = catalogue.load(name, version)
    if file:
        found = monitor_file(catalogue, scorer, file, read, window, time)
    else:
        found = monitor_store(catalogue.database, scorer, catalogue.load, window)
    if output:
        as_json = output.suffix.lower() == ".json"
        text = found.model_dump_json(indent=2) if as_json else monitoring_page(found)
        write_file(output, text.encode())
    _summarise(found)
    if found.light in ("red", fail_on):
        raise typer.Exit(ALARM)


def _summarise(found: "Monitoring") -> None:
    from solvent.reports.monitoring import HEADLINES

    typer.echo(f"'{found.model}' version {found.version}: {found.light}. {HEADLINES[found.light]}")
    for note in found.notes:
        typer.echo(note)
    if found.findings:
        typer.echo()
        findings = [(f.light, f.topic, f.period, f.text) for f in found.findings]
        print_table(("Light", "Test", "Period", "Result"), findings)
    if found.periods:
        typer.echo()
        headings = "Period", "Version", "Light", "Borrowers", "Mean PD", "PSI", "Outcomes"
        rows = [
            (
                *(p.period, p.version, p.light, f"{p.borrowers:,}", f"{p.mean_pd:.2%}"),
                "–" if p.score.psi is None else f"{p.score.psi:.3f}",
                *(f"{p.outcomes:,}", f"{p.defaults:,}"),
                f"{p.ranking.auc:.3f}" if p.ranking else "–",
            )
            for p in found.periods
        ]
        print_table((*headings, "Defaults", "AUC"), rows)
    actions = [
        (
            *(p.period, p.version, " to ".join(filter(None, (one.action, one.overridden_to)))),
            *(f"{one.decisions:,}", f"{one.rate:.1%}", f"{one.outcomes:,}"),
            *("–" if r is None else f"{r:.2%}" for r in (one.expected_rate, one.default_rate)),
        )
        for p in found.periods
        for one in (*p.actions, *p.overrides)
    ]
    if actions:
        typer.echo()
        counts = "Period", "Version", "Action", "Decisions", "Rate", "Outcomes"
        print_table((*counts, "Expected", "Defaulted"), actions)

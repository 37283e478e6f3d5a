from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.terminal import print_table, row_progress

if TYPE_CHECKING:
    import polars as pl

    from solvent.tables.options import ReadOptions

_COLUMNS = {
    "by": ("By", ""),
    "value": ("", ""),
    "loans": ("Loans", ","),
    "pd_12m": ("12-month PD", ".2%"),
    "pd_lifetime": ("Lifetime PD", ".2%"),
    "exposure": ("Exposure", ",.0f"),
    "ecl": ("Expected loss", ",.2f"),
    "coverage": ("Coverage", ".2%"),
}
_MOST_ROWS = 60


@reads_files
def lifetime(
    name: Annotated[str, Argument(help="A model whose recipe has a lifetime section.")],
    file: Annotated[Path, Argument(help="The loans, each as it stands today.")],
    output: Annotated[
        Path, Option("--output", "-o", help="A row per loan: .csv, .parquet, .xlsx or .jsonl.")
    ],
    plan: Annotated[
        Path | None, Option(help="A TOML file of scenarios, exposure, LGD and staging.")
    ] = None,
    curves: Annotated[
        Path | None, Option(help="Also write a row per loan and period here.")
    ] = None,
    totals: Annotated[Path | None, Option(help="Also write the totals here.")] = None,
    report: Annotated[Path | None, Option(help="Where to write the HTML report.")] = None,
    carry: Annotated[list[str] | None, Option(help="A column to copy to the output.")] = None,
    version: Annotated[int | None, Option(help="By default, the champion.")] = None,
    *,
    read: "ReadOptions",
) -> None:
    """Give each loan's lifetime PD and, with a plan, its stage and expected loss."""
    from solvent.batch.lifetime import project_file
    from solvent.errors import InputError
    from solvent.lifetime.plan import LifetimePlan
    from solvent.lifetime.results import Projector
    from solvent.outputs import require_apart, write_file
    from solvent.registry.catalogue import Catalogue
    from solvent.tables.writing import format_of, write_table
    from solvent.wording import counted

    taken = [file, plan]
    for flag, path in (
        ("--output", output),
        ("--curves", curves),
        ("--totals", totals),
        ("--report", report),
    ):
        require_apart(path, taken, flag)
        taken.append(path)
    for path in filter(None, (output, curves, totals)):
        format_of(path)
    projector = Projector(Catalogue().load(name, version), LifetimePlan.of(plan))
    with row_progress() as advance:
        found, notes = project_file(projector, file, output, read, carry or (), advance=advance)
        if curves:
            project_file(projector, file, curves, read, curves=True, advance=advance)
    for note in (*notes, *projector.notes, *found.notes):
        typer.echo(note, err=True)
    typer.echo(
        f"Projected {counted(found.loans, 'loan')}; {found.refused:,} failed, and are in no total. "
        f"Results are in {output}.\n"
    )
    if not found.loans:
        raise InputError("No loan could be projected. The output's column `error` says why.")
    _print_totals(table := found.table(projector.plan))
    if totals:
        write_table(table, totals)
    if report:
        from solvent.reports.lifetime import loss_page

        write_file(report, loss_page(projector, found).encode())
        typer.echo(f"\nThe report is in {report}.")


def _print_totals(table: "pl.DataFrame") -> None:
    headings, forms = zip(*(_COLUMNS[name] for name in table.columns), strict=True)
    rows = [
        ["–" if cell is None else format(cell, form) for cell, form in zip(row, forms, strict=True)]
        for row in table.head(_MOST_ROWS).iter_rows()
    ]
    print_table(headings, rows)
    if table.height > _MOST_ROWS:
        typer.echo(f"--totals writes all {table.height:,} rows.")

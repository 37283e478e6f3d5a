from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.terminal import print_table

if TYPE_CHECKING:
    from solvent.monitoring.preview import ApplicantGroup, Preview
    from solvent.stats.fairness import ImpactRatio
    from solvent.tables.options import ReadOptions


@reads_files
def preview(
    name: Annotated[str, Argument(help="The model.")],
    version: Annotated[int, Argument(help="The version that might be promoted.")],
    file: Annotated[
        Path | None, Argument(help="Applicants, in place of the stored decisions.")
    ] = None,
    against: Annotated[int | None, Option(help="By default, the champion.")] = None,
    protected: Annotated[
        list[str] | None, Option(help="A column to test for adverse impact.")
    ] = None,
    since: Annotated[str | None, Option(help="Only stored decisions from this date on.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save every figure, as .json.")
    ] = None,
    *,
    read: "ReadOptions",
) -> None:
    """Show what a version would change: swap set, rules, calibration and adverse impact."""
    from solvent.errors import InputError
    from solvent.lifecycle.revision import ApplicantSource, preview_version
    from solvent.outputs import require_apart, write_file
    from solvent.registry.catalogue import Catalogue

    if output and output.suffix.lower() != ".json":
        raise InputError("--output must end in .json.")
    require_apart(output, [file])
    catalogue, source = Catalogue(), ApplicantSource(file, read, since)
    scorer = catalogue.load(name, version)
    found = preview_version(catalogue, scorer, source, against, protected or ())
    if output:
        write_file(output, found.model_dump_json(indent=2).encode())
    _summarise(found)


def _summarise(found: "Preview") -> None:
    old, new = (f"v{version}" for version in found.versions)
    changed = sum(swap.share for swap in found.swaps if swap.old != swap.new)
    typer.echo(f"'{found.model}' {new} against {old}: the action changes for {changed:.1%}.")
    for note in found.notes:
        typer.echo(note)
    book = "Applicants", "Share", "Outcomes", "Bad rate", "Profit if lent"
    tables: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        ("Approved by", *book): [
            (version, *_book(one)) for version, one in zip((old, new), found.approved, strict=True)
        ],
        (f"Swap set: {old}", new, *book): [(s.old, s.new, *_book(s)) for s in found.swaps],
        ("Rule", "Holds", "Decides"): [
            (rule.code, f"{rule.holds:,.0f}", f"{rule.decides:,.0f}") for rule in found.rules
        ],
        ("Calibration", "Outcomes", "Default rate", f"Mean PD {old}", f"Mean PD {new}"): [
            (c.band, f"{c.outcomes:,}", *(f"{rate:.2%}" for rate in (c.default_rate, *c.mean_pd)))
            for c in found.calibration
        ],
        (
            "Group",
            "Rows",
            *(f"{what} {v}" for what in ("Approved", "Impact") for v in (old, new)),
        ): [
            (
                *(f"{one.column}: {one.group}", f"{one.rows:,}"),
                *(f"{rate:.1%}" for rate in one.approved),
                *map(_impact, one.ratio),
            )
            for one in found.impacts
        ],
    }
    for headings, rows in tables.items():
        if rows:
            typer.echo()
            print_table(headings, rows)
    if ranked := found.ranking:
        test = "" if ranked.p is None else f" (DeLong p {ranked.p:.3f})"
        typer.echo(f"\nAUC: {ranked.auc[0]:.3f} for {old}, {ranked.auc[1]:.3f} for {new}{test}.")


def _book(book: "ApplicantGroup") -> tuple[str, ...]:
    mark = " (estimate)" if book.estimated else ""
    return (
        *(f"{book.applicants:,.0f}", f"{book.share:.1%}", f"{book.outcomes:,}"),
        "–" if book.bad_rate is None else f"{book.bad_rate:.2%}{mark}",
        "–" if book.profit is None else f"{book.profit:,.0f}{mark}",
    )


def _impact(ratio: "ImpactRatio | None") -> str:
    from solvent.stats.fairness import FOUR_FIFTHS

    if ratio is None:
        return "–"
    mark = ", under four fifths" if ratio.value < FOUR_FIFTHS else ""
    return f"{ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f}){mark}"

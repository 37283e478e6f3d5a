from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.terminal import print_table
from solvent.wording import first_few

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions

Sizes = list[str] | None


@reads_files
def stress(
    name: Annotated[str, Argument(help="The model.")],
    file: Annotated[Path, Argument(help="The borrowers or banks.")],
    scenarios: Annotated[Path | None, Option(help="A TOML file of named scenarios.")] = None,
    shift: Annotated[Sizes, Option(metavar="FIELD=N", help="Add N to a field.")] = None,
    scale: Annotated[Sizes, Option(metavar="FIELD=N", help="Multiply a field by N.")] = None,
    set: Annotated[Sizes, Option(metavar="FIELD=N", help="Set a field to N.")] = None,
    uniform: Annotated[list[float] | None, Option(help="Lower every distance by this.")] = None,
    period: Annotated[str | None, Option(help="A period or 'all'; by default, the latest.")] = None,
    exposure: Annotated[str | None, Option(help="The column of exposures.")] = None,
    lgd: Annotated[str | None, Option(help="Loss given default: a share, or a column.")] = None,
    share: Annotated[
        list[float] | None, Option(help="Find the shock that fells this share.")
    ] = None,
    carry: Annotated[list[str] | None, Option(help="A column to show, such as a name.")] = None,
    critical: Annotated[
        str | None, Option(metavar="FIELD", help="Give each one's critical value of this field.")
    ] = None,
    floor: Annotated[
        Sizes, Option(metavar="FIELD=N", help="Under N, an entity is distressed.")
    ] = None,
    top: Annotated[int | None, Option(help="The length of the watch list; by default, 20.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A table of everyone.")] = None,
    report: Annotated[Path | None, Option(help="Where to write the HTML report.")] = None,
    version: Annotated[int | None, Option(help="By default, the champion.")] = None,
    *,
    read: "ReadOptions",
) -> None:
    """Rank a portfolio by stress, and shock it. --shift, --scale and --set make one scenario."""
    from solvent.outputs import require_apart, write_file
    from solvent.registry.catalogue import Catalogue
    from solvent.stress import results
    from solvent.stress.plan import plan_of
    from solvent.stress.portfolio import Portfolio
    from solvent.stress.scenarios import StressTest
    from solvent.tables.writing import format_of, write_table

    require_apart(output, [file, scenarios])
    require_apart(report, [file, scenarios, output], "--report")
    if output:
        format_of(output)
    plan = plan_of(
        scenarios,
        shift=_sizes(shift),
        scale=_sizes(scale),
        set=_sizes(set),
        uniform=uniform or (),
        period=period,
        exposure=exposure,
        lgd=lgd,
        shares=share,
        carry=carry,
        critical=critical,
        floor=_sizes(floor) or None,
        top=top,
    )
    scorer = Catalogue().load(name, version)
    test = StressTest.run(Portfolio.of_file(scorer, file, read, plan), plan)
    _summarise(results.document(test))
    if output:
        write_table(results.table(test), output)
        typer.echo(f"\nEvery entity's results are in {output}.")
    if report:
        from solvent.reports.stress import stress_page

        write_file(report, stress_page(test).encode())
        typer.echo(f"\nThe report is in {report}.")


def _sizes(flags: Sizes) -> dict[str, float]:
    from solvent.errors import InputError

    sizes = {}
    for flag in flags or ():
        field, _, written = flag.rpartition("=")
        try:
            size = float(written.replace("−", "-") if field else "")
        except ValueError:
            message = f"Write '{flag}' as FIELD=NUMBER in the field's units, as in x=-0.5."
            if "%" in written:
                message += " Three points are 0.03 for a fraction, and 3 for a value in per cent."
            raise InputError(message) from None
        if field in sizes:
            raise InputError(f"'{field}' is given twice.")
        sizes[field] = size
    return sizes


def _who(row: dict[str, Any]) -> str:
    return "  ".join(filter(None, (row["id"], row.get("period"), *row.get("carried", {}).values())))


def _summarise(found: dict[str, Any]) -> None:
    for note in (*found["notes"], *(f"{_who(r)}: {r['error']}" for r in found["refused"][:5])):
        typer.echo(note, err=True)
    before = found["before"]
    loss = (
        ""
        if before["expected_loss"] is None
        else f", and the expected loss {before['expected_loss']:,.2f}"
    )
    typer.echo(
        f"The mean PD is {before['mean_pd']:.2%}{loss}. "
        f"{before['distressed']:,} of {found['entities']:,} entities are distressed."
    )
    for scenario in found["scenarios"]:
        fallen = scenario["to_distressed"]
        listed = f" ({first_few([*map(str, fallen)], 8)})" if fallen else ""
        typer.echo(f"\n{scenario['name']}: {scenario['shock']}")
        typer.echo(f"  {scenario['summary']}")
        typer.echo(f"  Cross into distress: {len(fallen):,}{listed}")
        typer.echo(f"  Downgraded: {scenario['downgraded']:,}")
        for point in scenario["reverse"]:
            share = point["share"]
            who = "The first crosses" if share is None else f"Another {share:.1%} cross"
            typer.echo(f"  {who} at {point['shock'] or 'no size of this shock'}")
        for note in scenario["notes"]:
            typer.echo(f"  {note}")
    if found["watch_list"]:
        _print_watch_list(found)


def _print_watch_list(found: dict[str, Any]) -> None:
    headings = ["Rank", "Id", "PD", "Grade", "Distance", "Score", "Weakest field"]
    if field := found["critical_field"]:
        headings += [field, "Critical: model", "Critical: SVM"]
    rows = []
    for entry in found["watch_list"]:
        row = [entry["rank"], _who(entry), f"{entry['pd']:.2%}", entry["grade"]]
        row += [
            f"{entry['distance']:.3f}",
            f"{entry['stress_score']:.1f}",
            entry["weakest_field"] or "–",
        ]
        if field:
            values = (entry[f"critical_{key}"] for key in ("now", "model", "svm"))
            row += ["–" if value is None else f"{value:.4g}" for value in values]
        rows.append(row)
    typer.echo()
    print_table(headings, rows)
    typer.echo(
        "\nDistressed means a negative distance from the stress boundary. "
        f"That agrees with the served label for {found['agreement']:.1%}."
    )
    if field:
        typer.echo(
            f"At its critical {field}, an entity changes sides. A dash: no plausible value does."
        )

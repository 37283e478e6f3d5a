"""What the `systemic` commands print."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import typer

from solvent.cli.terminal import print_table

if TYPE_CHECKING:
    from solvent.systemic.regimes import Dating
    from solvent.systemic.results import Effect, Estimate, Results, Validation
    from solvent.systemic.study import Study


def print_notes(notes: Iterable[object]) -> None:
    for note in notes:
        typer.echo(note)


def print_dating(study: "Study", dating: "Dating") -> None:
    from solvent.systemic.regimes import episodes

    found = episodes(study.grid, dating, study.rates)
    print_table(
        ("Economy", "Start", "End", "Periods", "Peak"),
        [
            (
                e.economy,
                e.start,
                f"{e.end} (ongoing)" if e.ongoing else e.end,
                e.periods,
                f"{e.peak:.4g}",
            )
            for e in found
        ],
    )
    typer.echo()
    print_notes([*study.notes, *dating.notes])
    _print_regimes(
        len(study.grid.series(dating.probability)), len(found), dating.share, dating.estimates
    )


def print_impact(effects: Sequence["Effect"]) -> None:
    def shown(value: float | None, form: str) -> str:
        return "not evaluable" if value is None else format(value, form)

    print_table(
        ("Outcome", "Group", "Term", "Effect", "Error", "p", "Rows", "Economies"),
        [
            (
                *(e.outcome, e.group, e.term, f"{e.coefficient:.3g}"),
                *(shown(e.error, ".2g"), shown(e.p, ".2g"), f"{e.rows:,}", e.economies),
            )
            for e in effects
        ],
    )


def print_results(results: "Results") -> None:
    if results.simulated:
        typer.echo("The data is simulated.")
    print_notes(results.notes)
    if regimes := results.regimes:
        counts = len(regimes.probabilities), len(results.episodes)
        _print_regimes(*counts, regimes.distress_share, regimes.parameters)
    for test in filter(None, (results.validation, results.backtest)):
        _print_skill(test)
    if results.impact:
        typer.echo()
        print_impact(results.impact)
    typer.echo(f"\nHighest probabilities that distress starts within {results.ahead}:")
    calm = [forecast for forecast in results.forecasts if not forecast.in_distress]
    print_table(
        ("Economy", "From", "Probability"),
        [
            (
                f.economy,
                f"{f.period} (not dated)" if results.undated(f) else f.period,
                f"{f.probability:.1%}",
            )
            for f in calm[:5]
        ],
    )
    if results.caution:
        typer.echo(f"Warning: {results.caution}")
    typer.echo()


def _print_regimes(
    economies: int, episodes: int, share: float, estimates: Mapping[str, "Estimate"]
) -> None:
    typer.echo(
        f"{episodes} episodes in {economies} economies; in distress {share:.1%} of the time."
    )
    if estimates:
        print_table(
            ("Parameter", "Median", "90% interval", "R-hat", "Effective draws"),
            [
                (
                    *(name, f"{e.value:.3f}", f"{e.low:.3f} to {e.high:.3f}"),
                    *(f"{e.r_hat:.3f}", f"{e.effective_size:,.0f}"),
                )
                for name, e in estimates.items()
            ],
        )


def _print_skill(test: "Validation") -> None:
    skill = test.overall
    typer.echo(f"\n{test.description} ({skill.rows:,} rows, {skill.positives:,} before distress):")
    print_table(
        ("Model", "Weight", "AUC", "Log-likelihood"),
        [
            (
                name,
                f"{test.weights[name]:.2f}" if name in test.weights else "",
                f"{skill.auc[name]:.3f}" if skill.auc else "not evaluable",
                f"{value:.4f}",
            )
            for name, value in skill.log_likelihood.items()
        ],
    )

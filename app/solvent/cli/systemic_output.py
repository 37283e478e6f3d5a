"""What the `systemic` commands print."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import typer

from solvent.cli.terminal import print_table

if TYPE_CHECKING:
    from solvent.systemic.regimes import Dating
    from solvent.systemic.results import Comparison, Effect, Estimate, Overlap, Results, Validation
    from solvent.systemic.study import Study


def print_notes(notes: Iterable[object]) -> None:
    for note in notes:
        typer.echo(note)


def print_dating(study: "Study", dating: "Dating") -> None:
    from solvent.systemic.overlap import overlaps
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
    print_overlaps(overlaps(study, dating))


def print_overlaps(found: Sequence["Overlap"]) -> None:
    if not found:
        return
    typer.echo("\nOther crises, by which began first; and how far their periods are in distress:")
    print_table(
        (
            "Kind",
            "Crises",
            "Distress first",
            "Together",
            "Crisis first",
            "Precision",
            "Recall",
            "F1",
        ),
        [
            (
                *(o.kind, o.crises, o.distress_first, o.together, o.crisis_first),
                *(_shown(share, ".3f") for share in (o.precision, o.recall, o.f1)),
            )
            for o in found
        ],
    )


def _shown(value: float | None, form: str, absent: str = "not evaluable") -> str:
    return absent if value is None else format(value, form)


def print_impact(effects: Sequence["Effect"]) -> None:
    print_table(
        ("Outcome", "Group", "Term", "Effect", "Error", "p", "Rows", "Economies"),
        [
            (
                *(e.outcome, e.group, e.term, f"{e.coefficient:.3g}"),
                *(_shown(e.error, ".2g"), _shown(e.p, ".2g"), f"{e.rows:,}", e.economies),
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
        if test.comparison:
            _print_comparison(test.comparison)
    print_overlaps(results.overlaps)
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
    if results.threshold is not None:
        typer.echo(f"An alarm is a probability above {results.threshold:.1%}.")
    typer.echo()
    for finding in results.findings:
        typer.echo(f"{finding.light.capitalize()}: {finding.text}")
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


def _print_comparison(compared: "Comparison") -> None:
    typer.echo(f"\nAgainst simpler forecasts, on the same {compared.rows:,} rows:")
    print_table(
        ("Model", "AUC", "Pool's lead (95%)", "Log-lik.", "Alarm at", "Hits", "False alarms"),
        [
            (
                m.name,
                _shown(m.auc, ".3f", ""),
                _shown(m.lead, "+.3f", "")
                + ("" if m.lead_low is None else f" ({m.lead_low:+.3f} to {m.lead_high:+.3f})"),
                f"{m.log_likelihood:.4f}",
                _shown(m.threshold, ".3g" if m.name == compared.benchmark else ".1%", ""),
                _shown(m.hit_rate, ".0%", ""),
                _shown(m.false_alarm_rate, ".0%", ""),
            )
            for m in compared.models
        ],
    )
    typer.echo(
        "AUCs go by risk relative to the base rate of the time. By its probabilities as they "
        f"stood, the pool's is {compared.models[0].raw_auc:.3f}."
    )

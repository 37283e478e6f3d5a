"""A comparison's tables, in the terminal."""

from math import isnan
from typing import TYPE_CHECKING

import typer

from solvent.cli.terminal import print_table

if TYPE_CHECKING:
    from solvent.lifecycle.leaderboard import Leaderboard

_HEADINGS = ("Accuracy", "Sensitivity", "Specificity", "Precision", "F1", "G-mean")
_MOST_IN_MATRIX = 10


def print_ranking(leaderboard: "Leaderboard") -> None:
    entries, result = leaderboard.entries, leaderboard.entries[0].performance
    typer.echo(
        f"{leaderboard.segment[0].upper()}{leaderboard.segment[1:]}: "
        f"judged on {leaderboard.judged_on} "
        f"({result.rows:,} rows, {result.defaults:,} defaults; "
        f"default rate {result.default_rate:.2%}).\nRanked by out-of-fold log-loss.\n"
    )
    columns = {
        "#": [str(rank) for rank in range(1, len(entries) + 1)],
        "Candidate": [e.name for e in entries],
        "Fields": [str(len(e.fields)) for e in entries],
        "Fold loss": [f"{e.fold_loss:.4f}" for e in entries],
        "Log-loss": [f"{e.performance.log_loss:.4f}" for e in entries],
        "AUC": [f"{e.performance.auc:.4f}" for e in entries],
        "95% interval": [
            f"{e.performance.auc_low:.3f}-{e.performance.auc_high:.3f}" for e in entries
        ],
        "p vs 1": [_p(p) for p in leaderboard.p_values[0]],
    }
    if entries[0].overall_auc is not None:
        columns["Unsegmented AUC"] = [f"{e.overall_auc:.4f}" for e in entries]
    print_table(list(columns), zip(*columns.values(), strict=True))


def print_labels(leaderboard: "Leaderboard") -> None:
    from solvent.lifecycle.leaderboard import MEASURES

    entries = leaderboard.entries
    for title, cuts in (
        ("At a threshold of 0.5", [(0.5, e.at_half) for e in entries]),
        ("At the G-mean threshold", [(e.threshold, e.at_g_mean) for e in entries]),
    ):
        typer.echo(f"\n{title}:")
        rows = [
            [e.name, f"{cut:.4f}", *(_share(getattr(confusion, m)) for m in MEASURES)]
            for e, (cut, confusion) in zip(entries, cuts, strict=True)
        ]
        print_table(["Candidate", "Threshold", *_HEADINGS], rows)


def print_pairs(leaderboard: "Leaderboard") -> None:
    count = len(leaderboard.entries)
    if count > _MOST_IN_MATRIX:
        typer.echo("\nDeLong's test of every pair is in the --output file, and in MLflow.")
    elif count > 1:
        typer.echo("\nDeLong's test of equal AUCs (p-values):")
        rows = [
            [k + 1, entry.name, *map(_p, leaderboard.p_values[k, :k])]
            for k, entry in enumerate(leaderboard.entries)
        ]
        print_table(["#", "Candidate", *map(str, range(1, count))], rows)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _p(p: float) -> str:
    return "-" if isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"

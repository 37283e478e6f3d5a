from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from solvent.cli import recipe_flags as flags
from solvent.cli.leaderboard import print_ranking
from solvent.cli.questions import ending_with_the_command
from solvent.cli.reading import reads_files
from solvent.cli.registration import announce
from solvent.cli.terminal import progress
from solvent.notes import texts

if TYPE_CHECKING:
    from solvent.lifecycle.registration import Registered
    from solvent.registry.catalogue import Catalogue
    from solvent.tables.options import ReadOptions

_STEPS = 7
"""Start, read, fit, fit the stress SVM, check, report and register."""


@reads_files
@flags.takes_training_data
def train(
    file: flags.File,
    given: dict[str, Any],
    name: flags.Name = None,
    holdout: Annotated[float | None, Option(help="The test share; 0 trains on all.")] = None,
    benchmark: flags.Benchmark = None,
    monotone: Annotated[
        bool, Option("--monotone", help="Let each number move the PD in one direction only.")
    ] = False,
    learner: Annotated[
        list[str] | None,
        Option(help="By default, auto. Repeat to compare and keep the best; a+b is a pool."),
    ] = None,
    selector: flags.Selectors = None,
    balancing: flags.Balancings = None,
    promote: flags.Promote = False,
    *,
    read: "ReadOptions",
) -> None:
    """Train a model and register it in MLflow."""
    from solvent.registry.background import opening_ahead

    with opening_ahead() as catalogue:
        from solvent.scoring.compiling import compiling_ahead

        with progress(_STEPS) as step, compiling_ahead(), ending_with_the_command():
            from solvent.lifecycle.training import train_and_register
            from solvent.training.comparison import Variations
            from solvent.training.options import recipe_from

            own = {"name": name, "benchmark": benchmark, "monotone": monotone, "holdout": holdout}
            recipe = recipe_from(file, given | own, read)
            variations = Variations(learner or (), selector or (), balancing or ())
            leaderboard, registered = train_and_register(catalogue, recipe, variations, step)
        if leaderboard:
            print_ranking(leaderboard)
            best = leaderboard.entries[0].name
            typer.echo(f"\nChose {best}, with the least out-of-fold log-loss.\n")
        summarise(registered)
        point_to_mlflow(catalogue)
        announce(catalogue, registered, promote)


def point_to_mlflow(catalogue: "Catalogue") -> None:
    if catalogue.settings.mlflow_tracking_uri is None:
        store = quote(catalogue.settings.tracking_uri)
        typer.echo(f"Runs: MLFLOW_DISABLE_TELEMETRY=true mlflow ui --backend-store-uri {store}")


def summarise(registered: "Registered") -> None:
    from solvent.validation.verdict import VERDICTS

    dataset, bundle = registered.trained.candidate.dataset, registered.trained.bundle
    name, version, result = dataset.recipe.name, registered.version, bundle.card.performance
    fields = bundle.fields.fields
    categories = [field.name for field in fields if field.kind == "category"]
    rows = "simulated rows" if bundle.card.simulated else "rows"
    verb = "Judged" if bundle.card.imported else "Trained"
    lines = [
        f"{verb} on {len(dataset.train):,} {rows} with {dataset.train.y.sum():,.0f} defaults.",
        f"Fields: {len(fields) - len(categories)} numeric, {len(categories)} categorical"
        + (f" ({', '.join(categories)})" if categories else "")
        + f"; {sum(field.missing_seen for field in fields)} with missing values.",
        *texts(note for note in bundle.card.notes if note not in dataset.warnings),
        *(f"Warning: {warning}" for warning in dataset.warnings),
        "",
        f"On {dataset.split} ({result.rows:,} rows, {result.defaults:,} defaults):",
        f"  AUC          {result.auc:.4f}  "
        f"(95% interval {result.auc_low:.4f} to {result.auc_high:.4f})",
        f"  G-mean       {result.g_mean:.4f}  (sensitivity {result.sensitivity:.3f}, "
        f"specificity {result.specificity:.3f})",
        f"  Threshold    {bundle.threshold:.4f}",
        f"  Calibration  mean PD {result.mean_pd:.2%} against {result.default_rate:.2%} observed; "
        f"Brier {result.brier:.4f}",
        *(
            [f"  Boundary     {bundle.boundary.equation(bundle.fields)} (solvent above 0)"]
            if [*bundle.card.learners] == ["linear_svm"]
            else []
        ),
        "",
    ]
    if report := registered.report:
        worries = [finding for finding in report.findings if finding.light in ("red", "amber")]
        warned = {warning.code for warning in dataset.warnings}
        points = ["The warnings above." if f.code in warned else f.text for f in worries]
        lines += [VERDICTS[report.light], *(f"  - {point}" for point in dict.fromkeys(points))]
        lines.append(f"Report: solvent report {name} --version {version}")
    typer.echo("\n".join(lines))

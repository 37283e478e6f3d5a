from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from solvent.cli.terminal import progress

if TYPE_CHECKING:
    from solvent.operations.training import Registered
    from solvent.training.recipe import Recipe


def train(
    file: Annotated[Path, Argument(help="A data file, or a recipe (.toml).")],
    target: Annotated[str | None, Option(help="The column that says who defaulted.")] = None,
    name: Annotated[str | None, Option(help="The name to register the model under.")] = None,
    positive: Annotated[str | None, Option(help="The target's value for a default.")] = None,
    id: Annotated[str | None, Option(help="The column that names the borrower.")] = None,
    time: Annotated[str | None, Option(help="The column of periods; tests on the latest.")] = None,
    test_from: Annotated[str | None, Option(help="The first period of the test set.")] = None,
    holdout: Annotated[float | None, Option(help="The test share; 0 trains on all.")] = None,
    ignore: Annotated[list[str] | None, Option(help="A column to leave out.")] = None,
    keep: Annotated[list[str] | None, Option(help="A column that screening must keep.")] = None,
    learner: Annotated[list[str] | None, Option(help="The learner; by default, auto.")] = None,
    promote: Annotated[bool, Option("--promote", help="Make it the champion at once.")] = False,
) -> None:
    """Train a model and register it in MLflow."""
    from solvent.operations.catalogue import Catalogue
    from solvent.operations.training import train_and_register

    data = dict(target=target, positive=positive, id=id, time=time, ignore=ignore, keep=keep)  # noqa: C408
    split = {"test_from": test_from, "holdout": holdout}
    recipe = recipe_from(file, name, data=data, split=split, model={"learners": learner})
    catalogue = Catalogue()
    with progress() as step:
        registered = train_and_register(catalogue, recipe, promote, step)
    summarise(registered)
    if catalogue.settings.mlflow_tracking_uri is None:
        typer.echo(f"See it with: mlflow ui --backend-store-uri {catalogue.settings.tracking_uri}")


def recipe_from(file: Path, name: str | None, **flags: dict[str, Any]) -> "Recipe":
    """Flags are shorthand for a recipe, and override one that is given."""
    from solvent.errors import InputError
    from solvent.training.recipe import Recipe, parse

    given: dict[str, Any] = {
        section: {key: value for key, value in values.items() if value is not None}
        for section, values in flags.items()
    }
    given |= {"name": name} if name is not None else {}
    if file.suffix.lower() == ".toml":
        return Recipe.load(file).updated(given)
    if "name" not in given or "target" not in given["data"]:
        raise InputError("Training on a data file needs --target COLUMN and --name NAME.")
    given["data"]["file"] = file.resolve()
    return parse(Recipe, given)


def summarise(registered: "Registered") -> None:
    dataset, bundle = registered.trained.candidate.dataset, registered.trained.bundle
    name, version, result = dataset.recipe.name, registered.version, bundle.card.performance
    fields = bundle.fields.fields
    categories = [field.name for field in fields if field.kind == "category"]
    lines = [
        f"Trained on {len(dataset.train):,} {'simulated ' * bundle.card.simulated}rows "
        f"with {dataset.train.y.sum():,.0f} defaults.",
        f"Fields: {len(fields) - len(categories)} numbers and {len(categories)} categories"
        + (f" ({', '.join(categories)})" if categories else "")
        + f"; {sum(field.missing_seen for field in fields)} have missing values.",
        *dataset.notes,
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
        "",
        f"Registered '{name}' version {version}"
        + (
            " as champion."
            if registered.champion
            else f". Serve it with: solvent promote {name} {version}"
        ),
    ]
    typer.echo("\n".join(lines))

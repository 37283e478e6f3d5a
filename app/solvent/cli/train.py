from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.standings import print_ranking
from solvent.cli.terminal import progress

if TYPE_CHECKING:
    from solvent.operations.catalogue import Catalogue
    from solvent.operations.training import Registered
    from solvent.tables.options import ReadOptions
    from solvent.training.recipe import Recipe

# `solvent compare` takes these too.
File = Annotated[Path, Argument(help="A data file, or a recipe (.toml).")]
Target = Annotated[str | None, Option(help="The column that says who defaulted.")]
Positive = Annotated[str | None, Option(help="The target's value for a default.")]
Id = Annotated[str | None, Option(help="The column that names the borrower.")]
Time = Annotated[str | None, Option(help="The column of periods; tests on the latest.")]
TestFrom = Annotated[str | None, Option(help="The first period of the test set.")]
Ignore = Annotated[list[str] | None, Option(help="A column to leave out.")]
Keep = Annotated[list[str] | None, Option(help="A column that screening must keep.")]
Selectors = Annotated[
    list[str] | None, Option(help="A field selector, or none. Repeat to compare.")
]
Balancings = Annotated[list[str] | None, Option(help="none, weights or smote. Repeat to compare.")]


@reads_files
def train(
    file: File,
    target: Target = None,
    name: Annotated[str | None, Option(help="The name to register the model under.")] = None,
    positive: Positive = None,
    id: Id = None,
    time: Time = None,
    test_from: TestFrom = None,
    holdout: Annotated[float | None, Option(help="The test share; 0 trains on all.")] = None,
    ignore: Ignore = None,
    keep: Keep = None,
    learner: Annotated[
        list[str] | None,
        Option(help="By default, auto. Repeat to compare and keep the best; a+b is a pool."),
    ] = None,
    selector: Selectors = None,
    balancing: Balancings = None,
    promote: Annotated[bool, Option("--promote", help="Make it the champion at once.")] = False,
    *,
    read: "ReadOptions",
) -> None:
    """Train a model and register it in MLflow."""
    from solvent.operations.catalogue import Catalogue
    from solvent.operations.comparison import register_best
    from solvent.operations.training import train_and_register
    from solvent.training.comparison import Plan

    data = dict(target=target, positive=positive, id=id, time=time, ignore=ignore, keep=keep)  # noqa: C408
    split = {"test_from": test_from, "holdout": holdout}
    recipe = recipe_from(file, name, read, data=data, split=split)
    models = Plan(learner or (), selector or (), balancing or ()).models(recipe)
    catalogue, standings = Catalogue(), None
    with progress() as step:
        if len(models) > 1:
            standings, registered = register_best(catalogue, recipe, models, step)
        else:
            (model,) = models.values()
            registered = train_and_register(catalogue, recipe.replace(model=model), progress=step)
    if standings:
        print_ranking(standings)
        typer.echo(f"\nChose {standings.entries[0].name}, with the least out-of-fold log-loss.\n")
    try:
        if promote and not registered.champion:
            catalogue.promote(recipe.name, registered.version)
            registered = replace(registered, champion=True)
    finally:  # a promotion that is refused leaves the version registered
        summarise(registered)
    point_to_mlflow(catalogue)


def point_to_mlflow(catalogue: "Catalogue") -> None:
    if catalogue.settings.mlflow_tracking_uri is None:
        typer.echo(f"See it with: mlflow ui --backend-store-uri {catalogue.settings.tracking_uri}")


def is_recipe(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def recipe_from(
    file: Path, name: str | None, read: "ReadOptions", **flags: dict[str, Any]
) -> "Recipe":
    """Flags are shorthand for a recipe, and override one that is given."""
    from solvent.errors import InputError
    from solvent.training.recipe import Recipe, parse

    given: dict[str, Any] = {
        section: {key: value for key, value in values.items() if value is not None}
        for section, values in flags.items()
    }
    if {"test_from", "holdout"} <= given["split"].keys():
        raise InputError("Give either --test-from or --holdout: each decides the test set.")
    given |= {"name": name} if name is not None else {}
    if is_recipe(file):
        recipe = Recipe.load(file)
        given["data"]["read"] = recipe.data.read.replace(**read.model_dump(exclude_none=True))
        _merge(recipe, given)
        return recipe.updated(given)
    needed = {"--target COLUMN": given["data"].get("target"), "--name NAME": name}
    if absent := [flag for flag, value in needed.items() if value is None]:
        raise InputError(f"A data file needs {' and '.join(absent)}.")
    given["data"] |= {"file": file.resolve(), "read": read}
    return parse(Recipe, given)


def _merge(recipe: "Recipe", given: dict[str, Any]) -> None:
    """Columns add to the recipe's: replacing its `ignore` would let a leak back in unseen."""
    from solvent.fields.schema import fold

    data, split = given["data"], given["split"]
    added = {key: data.get(key, ()) for key in ("ignore", "keep")}
    named = {fold(name) for names in added.values() for name in names}
    for key, names in added.items():
        data[key] = [*(own for own in getattr(recipe.data, key) if fold(own) not in named), *names]
    if "holdout" in split:
        split["test_from"] = None


def summarise(registered: "Registered") -> None:
    from solvent.reports.validation.verdict import VERDICTS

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
        *(
            [f"  Boundary     {bundle.boundary.equation(bundle.fields)} (solvent above 0)"]
            if [*bundle.card.learners] == ["linear_svm"]
            else []
        ),
        "",
        f"Registered '{name}' version {version}"
        + (
            " as champion."
            if registered.champion
            else f". Serve it with: solvent promote {name} {version}"
        ),
    ]
    if report := registered.report:
        worries = [finding for finding in report.findings if finding.light in ("red", "amber")]
        points = ["the warnings above" if f.topic == "Data" else f.text for f in worries]
        lines += [VERDICTS[report.light], *(f"  - {point}" for point in dict.fromkeys(points))]
        lines.append(f"See: solvent report {name} --version {version}")
    typer.echo("\n".join(lines))

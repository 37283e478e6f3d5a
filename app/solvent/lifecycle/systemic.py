"""Register a systemic run: its model like any other, and its results as files beside it."""

from solvent.lifecycle.registration import Registered, register
from solvent.registry.catalogue import Catalogue
from solvent.reports import REPORT
from solvent.reports.systemic import systemic_report
from solvent.stats.lights import worst
from solvent.systemic.pipeline import Analysis
from solvent.systemic.results import FILE, POOL
from solvent.training.crossfit import Progress, quiet


def publish(catalogue: Catalogue, analysis: Analysis, progress: Progress = quiet) -> Registered:
    results = analysis.results
    progress("Writing the report")
    files = {
        FILE: results.pack(),
        REPORT: systemic_report(results),
        "recipe.toml": analysis.recipe.to_toml(),
    }
    tags = {"kind": "systemic", "verdict": worst(finding.light for finding in results.findings)}
    if results.backtest and results.backtest.overall.auc:
        tags["backtest_auc"] = f"{results.backtest.overall.auc[POOL]:.4f}"
    return register(catalogue, analysis.trained, progress=progress, files=files, tags=tags)

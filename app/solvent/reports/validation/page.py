"""The validation report as one self-contained HTML file."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version as installed
from typing import NamedTuple

from markupsafe import Markup

from solvent.reports.html import render
from solvent.reports.policy import strategy_section
from solvent.reports.validation.figures import draw
from solvent.stats.lights import Finding, gravest_first, worst
from solvent.training.assembly import Trained
from solvent.validation.evidence import gather
from solvent.validation.verdict import VERDICTS, findings


class Section(NamedTuple):
    """A part of the report that only some kinds of model have. Its findings join the verdict."""

    title: str
    html: Markup
    findings: Sequence[Finding] = ()


class Report:
    """The work is done once, so that the page can be written again when its version is known."""

    def __init__(self, trained: Trained, extra: Sequence[Section] = ()) -> None:
        self.evidence = gather(trained)
        self.extra = [Section("Policy and strategy", strategy_section(trained.bundle)), *extra]
        added = [finding for section in extra for finding in section.findings]
        self.findings = gravest_first([*findings(self.evidence), *added])
        self.light = worst(finding.light for finding in self.findings)
        self.charts = draw(self.evidence)

    def html(self, version: int | None = None) -> str:
        trained = self.evidence.trained
        return render(
            "validation/report.html",
            **vars(self.evidence),
            dataset=trained.candidate.dataset,
            members=trained.candidate.ensemble.members,
            bundle=trained.bundle,
            findings=self.findings,
            light=self.light,
            verdict=VERDICTS[self.light],
            charts=self.charts,
            extra=self.extra,
            version=version,
            made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            release=installed("solvent"),
        )

"""The rules that turn evidence into findings. docs/reference/report.md lists them."""

from collections.abc import Iterator
from math import sqrt

from solvent.stats.auc import Auc, Difference, auc
from solvent.stats.fairness import FOUR_FIFTHS, ImpactRatio
from solvent.stats.grades import calibration_finding, grades_finding
from solvent.stats.lights import Finding, Light, gravest_first, light_of, worst
from solvent.validation.accuracy import Accuracy
from solvent.validation.evidence import Evidence
from solvent.validation.groups import Breakdown

VERDICTS: dict[Light, str] = {
    "green": "The model passes every test that could be run.",
    "amber": "The model can be used once these points have been reviewed.",
    "red": "The model should not be used until these points are resolved.",
}
_WEAK, _TOO_GOOD, _FEW, _FALL, _AGREEMENT = 0.70, 0.99, 50, 0.03, 0.75


def findings(evidence: Evidence) -> list[Finding]:
    """The gravest first."""
    accuracy, stress = evidence.accuracy, evidence.stress
    warnings = evidence.trained.candidate.dataset.warnings
    found = [
        _ranking(accuracy),
        _benchmark(accuracy),
        *_stability(evidence),
        *_population(evidence),
        _size(accuracy),
        _calibration(evidence),
        grades_finding(accuracy.grades),
        *(
            Finding(topic="Data", light="amber", text=w.text, code=w.code, field=w.field)
            for w in warnings
        ),
        *map(_segments, evidence.segments),
        *map(_impact, evidence.protected),
        Finding(
            topic="Stress SVM",
            light=light_of(stress.agreement < _AGREEMENT),
            text=f"Its side agrees with the label on {stress.agreement:.1%} of rows.",
        ),
    ]
    if not evidence.protected:
        text = "No column was named as protected."
        found.append(Finding(topic="Adverse impact", light="grey", text=text))
    return gravest_first(found)


def _ranking(accuracy: Accuracy) -> Finding:
    p = accuracy.performance
    text = f"AUC {p.auc:.3f} (95% interval {p.auc_low:.3f} to {p.auc_high:.3f})."
    if p.auc_low <= 0.5:
        text += " The model is not shown to rank borrowers better than chance."
    elif p.auc < _WEAK:
        text += f" That is weak: under {_WEAK:.2f}."
    elif p.auc > _TOO_GOOD:
        text += " Few honest models reach that: check that no field is known only after a default."
    light = light_of(not _WEAK <= p.auc <= _TOO_GOOD, p.auc_low <= 0.5)
    return Finding(topic="Ranking", light=light, text=text)


def _benchmark(accuracy: Accuracy) -> Finding:
    topic, benchmark = "Benchmark", accuracy.benchmark
    if isinstance(benchmark, str):
        return Finding(topic=topic, light="grey", text=f"Not evaluable: {benchmark}.")
    other = f"logistic regression (AUC {benchmark.performance.auc:.3f}"
    if not isinstance(gap := benchmark.difference, Difference):
        return Finding(topic=topic, light="green", text=f"It ranks exactly as {other}).")
    clear = gap.p < 0.05
    how = "No clear difference from" if not clear else "Ahead of" if gap.value > 0 else "Behind"
    p = "p < 0.001" if gap.p < 0.001 else f"p = {gap.p:.3f}"
    light = light_of(clear and gap.value < -0.005)
    return Finding(topic=topic, light=light, text=f"{how} {other}; DeLong {p}).")


def _stability(evidence: Evidence) -> Iterator[Finding]:
    if (before := evidence.accuracy.out_of_fold) is None:
        return
    judged = evidence.trained.candidate.evaluation
    now = auc(judged.sample.y, judged.pd, judged.weight)
    fell = before.value - now.value > max(_FALL, 1.96 * sqrt(before.variance + now.variance))
    text = f"AUC is {before.value:.3f} out of fold in training and {now.value:.3f} on the test set."
    if fell:
        text += " The fall is more than chance explains."
    yield Finding(topic="Stability", light=light_of(fell), text=text)


def _population(evidence: Evidence) -> Iterator[Finding]:
    """A shift is never red: the model may have coped with it, which the other findings show."""
    if not (shifts := evidence.profile.shifts):
        return
    names = sorted(evidence.trained.bundle.fields.names, key=lambda name: -shifts[name].psi)
    moved = [name for name in names if shifts[name].light(len(names)) != "green"]
    listed = ", ".join(f"{name} (PSI {shifts[name].psi:.2f})" for name in moved[:3])
    if len(moved) > 3:
        listed += f" and {len(moved) - 3} more"
    text = f"The test rows differ from the training rows in {listed}."
    same = "No field clearly differs between the training rows and the test rows."
    yield Finding(topic="Population", light=light_of(bool(moved)), text=text if moved else same)


def _size(accuracy: Accuracy) -> Finding:
    rows, defaults = accuracy.performance.rows, accuracy.performance.defaults
    few = min(defaults, rows - defaults) < _FEW
    text = f"The figures rest on {defaults:,} defaults and {rows - defaults:,} non-defaults."
    if few:
        text += f" With under {_FEW} of either, the tests can miss real faults."
    return Finding(topic="Evidence", light=light_of(few), text=text)


def _calibration(evidence: Evidence) -> Finding:
    found = calibration_finding(evidence.accuracy.overall)
    dataset = evidence.trained.candidate.dataset
    if dataset.test is not None:
        return found
    text = "The mean PD is not tested: with no test set, it was fitted to these rows' default rate."
    return found.replace(light="grey", text=text)


def _segments(found: Breakdown) -> Finding:
    faults = []
    for group in found.groups:
        test = group.calibration
        if test.light != "green":
            faults.append(
                f"in '{group.name}' the mean PD is {test.mean_pd:.2%} "
                f"but {test.default_rate:.2%} defaulted"
            )
        if isinstance(group.auc, Auc) and group.auc.interval[1] < 0.6:
            faults.append(f"in '{group.name}' the AUC is only {group.auc.value:.3f}")
    light = light_of(bool(faults)) if len(found.groups) > 1 else "grey"
    text = "; ".join(faults[:3])
    if len(faults) > 3:
        text += f"; and {len(faults) - 3} more"
    if light != "amber":
        fine = f"no clear fault of ranking or calibration in {len(found.groups)} segments"
        text = fine if light == "green" else "there are not two segments large enough to compare"
    return Finding(
        topic="Segments", light=light, text=f"By {found.column}: {text}.", field=found.column
    )


def _impact(found: Breakdown) -> Finding:
    topic = "Adverse impact"
    ratios = {g.name: g.impact for g in found.groups if isinstance(g.impact, ImpactRatio)}
    if not ratios:
        why = next((g.impact for g in found.groups if g.impact), "no group is large enough")
        return Finding(topic=topic, light="grey", text=f"By {found.column}: not evaluable; {why}.")
    lights = {
        name: light_of(ratio.value < FOUR_FIFTHS, ratio.high < FOUR_FIFTHS)
        for name, ratio in ratios.items()
    }
    light = worst(lights.values())
    name = min((name for name in ratios if lights[name] == light), key=ratios.__getitem__)
    reference = next(group.name for group in found.groups if group.impact is None)
    value, low, high = ratios[name]
    text = (
        f"By {found.column}: '{name}' is approved at {value:.2f} times the rate of '{reference}' "
        f"(95% interval {low:.2f} to {high:.2f})"
    )
    ending = "." if light == "green" else ", which is under four fifths."
    return Finding(topic=topic, light=light, text=text + ending, field=found.column)

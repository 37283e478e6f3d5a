"""The rules that turn evidence into findings. docs/reference/report.md lists them."""

from collections.abc import Iterator
from math import sqrt
from shlex import quote

from solvent.notes import Note
from solvent.stats.auc import Auc, Difference, auc
from solvent.stats.fairness import FOUR_FIFTHS, ImpactRatio
from solvent.stats.grades import calibration_finding, grades_finding
from solvent.stats.lights import Finding, Light, gravest_first, light_of, untested
from solvent.validation.accuracy import Accuracy
from solvent.validation.evidence import Evidence
from solvent.validation.groups import Breakdown
from solvent.validation.leakage import STRONG, TOO_GOOD

VERDICTS: dict[Light, str] = {
    "green": "The model passes every test that could be run.",
    "amber": "The model can be used once these points have been reviewed.",
    "red": "The model should not be used until these points are resolved.",
}
_WEAK, _FEW, _FALL, _AGREEMENT = 0.70, 50, 0.03, 0.75
_MATERIAL = 0.2
"""As for the whole book, whose PDs are red once they miss a fifth of its defaults."""


def findings(evidence: Evidence) -> list[Finding]:
    """The gravest first."""
    accuracy, stress = evidence.accuracy, evidence.stress
    warnings = evidence.trained.candidate.dataset.warnings
    found = [
        _ranking(accuracy),
        *_leakage(evidence),
        _benchmark(accuracy),
        *_incumbent(evidence),
        *_stability(evidence),
        *_population(evidence),
        _size(accuracy),
        _calibration(evidence),
        _grades(accuracy),
        *map(_warned, warnings),
        *map(_segments, evidence.segments),
        *map(_impact, evidence.protected),
        Finding(
            topic="Stress SVM",
            light=light_of(stress.agreement < _AGREEMENT),
            text=f"Its side agrees with the label on {stress.agreement:.1%} of rows.",
        ),
    ]
    if not evidence.protected:
        text = "No protected attribute was found or named."
        found.append(Finding(topic="Adverse impact", light="grey", text=text))
    return gravest_first(found)


def _warned(warning: Note) -> Finding:
    """Training stops at a field that gives the outcome away. An imported model may have one."""
    light = light_of(True, warning.code == "gives_away")
    return Finding(
        topic="Data", light=light, text=warning.text, code=warning.code, field=warning.field
    )


def _ranking(accuracy: Accuracy) -> Finding:
    p = accuracy.performance
    text = f"AUC {p.auc:.3f} (95% interval {p.auc_low:.3f} to {p.auc_high:.3f})."
    if p.auc_low <= 0.5:
        text += " The model is not shown to rank borrowers better than chance."
    elif p.auc < _WEAK:
        text += f" That is weak: under {_WEAK:.2f}."
    return Finding(topic="Ranking", light=light_of(p.auc < _WEAK, p.auc_low <= 0.5), text=text)


def _leakage(evidence: Evidence) -> Iterator[Finding]:
    """Honest fields that rank so well together have one among them that is strong alone."""
    if (found := evidence.too_good) is None:
        return
    (name, alone), fresh = found.strongest, found.on_new_rows
    carriers = ", ".join(f"'{column}'" for column in found.carriers)
    text = f"Few honest models reach AUC {found.auc:.3f}. "
    flags = " ".join(f"--keep {quote(column)}" for column in found.carriers)
    light: Light
    if fresh is not None and fresh <= TOO_GOOD:
        light = "amber"
        text += (
            f"A new fit on the same fields reaches {fresh:.3f} on rows that it has not seen, so "
            "this model was probably trained on these. Import it with other rows to judge it."
        )
    elif {*found.carriers} <= {*evidence.trained.candidate.dataset.recipe.data.keep}:
        light = "green"
        text += f"It rests on {carriers}, confirmed by --keep as known before the outcome."
    elif alone >= STRONG:
        light = "amber"
        text += (
            f"It rests on {carriers}, and '{name}' alone gives {alone:.3f}. "
            "Check that each is known when the decision is made."
        )
    else:
        light = "red"
        way_out = "Fit the model without" if evidence.imported else "Leave out with --ignore"
        text += (
            f"No field is strong on its own (the best gives {alone:.3f}), so {carriers} probably "
            f"give the outcome away together. {way_out} any that is known only afterwards, "
            f"or confirm them with {flags}."
        )
    yield Finding(topic="Leakage", light=light, text=text, field=found.carriers[0])


def _benchmark(accuracy: Accuracy) -> Finding:
    if isinstance(benchmark := accuracy.benchmark, str):
        return untested("Benchmark", benchmark)
    other = f"logistic regression (AUC {benchmark.performance.auc:.3f}"
    return _compared("Benchmark", other, benchmark.difference)


def _incumbent(evidence: Evidence) -> Iterator[Finding]:
    column = evidence.trained.candidate.dataset.recipe.data.benchmark
    if isinstance(found := evidence.accuracy.incumbent, str):
        yield untested("Incumbent", f"'{column}' cannot be compared, since {found}")
    elif found is not None:
        other = f"'{column}' (AUC {found.theirs.value:.3f}, against {found.ours.value:.3f}"
        if found.unscored:
            other += f" on the {found.rows:,} rows that have it"
        yield _compared("Incumbent", other, found.difference).replace(field=column)


def _compared(topic: str, other: str, gap: Difference | str) -> Finding:
    """`other` ends in an open bracket, which the test's result closes."""
    if isinstance(gap, str):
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
    """A shift is never red: the model may have coped with it, which the other findings show.

    A macro field has one value a period, so later periods always differ in it.
    """
    if not (shifts := evidence.profile.shifts):
        return
    fields = evidence.trained.bundle.fields.fields
    names = sorted((f.name for f in fields if not f.macro), key=lambda name: -shifts[name].psi)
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
    scaled_here = any(note.code == "fitted_scale" for note in dataset.notes)
    if dataset.test is not None or (evidence.imported and not scaled_here):
        return found
    text = "The mean PD is not tested: with no test set, it was fitted to these rows' default rate."
    return found.replace(light="grey", text=text)


def _grades(accuracy: Accuracy) -> Finding:
    """In a large file, a grade can fail on a sliver of the defaults. That is no cause to stop."""
    found = grades_finding(accuracy.grades)
    if found.light != "red":
        return found
    failed = (test for test in accuracy.grades if test.light == "red")
    excess = sum(accuracy.grade_shares[t.grade - 1] * (t.default_rate - t.mean_pd) for t in failed)
    share = excess / accuracy.overall.default_rate
    text = f"{found.text} The defaults that the worst grades miss are {share:.1%} of all."
    return found.replace(light=light_of(True, share >= _MATERIAL), text=text)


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
    # A screen for a person to weigh, so never red; nor amber for what chance explains.
    low_ones = [
        name for name, ratio in ratios.items() if ratio.value < FOUR_FIFTHS and ratio.high < 1
    ]
    name = min(low_ones or ratios, key=ratios.__getitem__)
    reference = next(group.name for group in found.groups if group.impact is None)
    value, low, high = ratios[name]
    text = (
        f"By {found.column}: '{name}' is approved at {value:.2f} times the rate of '{reference}' "
        f"(95% interval {low:.2f} to {high:.2f})"
    )
    if low_ones:
        text += ", which is under four fifths"
    elif value < FOUR_FIFTHS:
        text += ", a gap that chance can explain in so few rows"
    return Finding(topic=topic, light=light_of(bool(low_ones)), text=f"{text}.", field=found.column)

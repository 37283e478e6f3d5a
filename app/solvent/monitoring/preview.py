"""What a version would change, before it is promoted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from solvent.errors import InputError
from solvent.fields.rows import Rows
from solvent.monitoring.applicants import Applicants
from solvent.monitoring.file import imported_rows
from solvent.notes import Note
from solvent.scoring.policy import ACTIONS, APPROVE, DECLINE, Action
from solvent.scoring.scorer import Scorer
from solvent.stats.auc import auc, delong, or_reason
from solvent.stats.fairness import ImpactRatio
from solvent.stats.proportions import Proportion
from solvent.validation.segments import impacts, segment_rows
from solvent.values import Bools, Floats, Frozen, Ints

_BANDS, _FEWEST_OF_A_CLASS = 5, 10
Pair = tuple[float, float]
"""Under the version that is compared with, and under the previewed one."""


class ApplicantGroup(Frozen):
    """Some of the applicants. An outcome that is not known counts as the previewed version's PD."""

    applicants: float
    share: float
    outcomes: int
    bad_rate: float | None
    profit: float | None
    """If all were approved, at the previewed policy's gain and loss."""
    estimated: bool


class Swap(ApplicantGroup):
    old: Action
    new: Action


class RuleCount(Frozen):
    code: str
    holds: float
    decides: float


class CalibrationBand(Frozen):
    band: str
    outcomes: int
    default_rate: float
    mean_pd: Pair


class Ranked(Frozen):
    auc: Pair
    p: float | None
    """DeLong's, that the two are equal."""


class GroupImpact(Frozen):
    column: str
    group: str
    rows: int
    approved: Pair
    ratio: tuple[ImpactRatio | None, ImpactRatio | None]
    """To the most approved group, which has none itself."""


class Preview(Frozen):
    model: str
    versions: tuple[int, int]
    """The one that is compared with, and the previewed one."""
    approved: tuple[ApplicantGroup, ApplicantGroup]
    swaps: tuple[Swap, ...]
    rules: tuple[RuleCount, ...]
    calibration: tuple[CalibrationBand, ...]
    ranking: Ranked | None
    impacts: tuple[GroupImpact, ...]
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class _Side:
    pd: Floats
    action: Ints
    rules: Ints

    @classmethod
    def of(cls, scorer: Scorer, rows: Rows, at: Bools) -> "_Side":
        """With no policy, the label `default` counts as a decline."""
        scores = scorer.score(rows, explain=False)
        action, rules = scores.actions or (scores.default * DECLINE, np.full((len(rows), 1), -1))
        return cls(scores.pd[at], action[at], rules[at])


def preview(old: Scorer, new: Scorer, applicants: Applicants, protected: Sequence[str]) -> Preview:
    first = applicants.rows(old.schema)
    read = [(old, first), (new, first if new.schema == old.schema else applicants.rows(new.schema))]
    usable, notes = applicants.usable(*(rows for _, rows in read))
    sides = before, after = [_Side.of(scorer, rows, usable) for scorer, rows in read]
    y, weight = applicants.y[usable], applicants.weight[usable]
    seen = [scorer for scorer, rows in read if applicants.trained(scorer, rows)]
    fair, why = _comparable(old, new, [s.version for s in seen if not s.bundle.card.imported])
    why += [imported_rows(scorer) for scorer in seen if scorer.bundle.card.imported]
    known = ~np.isnan(y)
    bad, terms = np.where(known, y, after.pd), new.bundle.policy and new.bundle.policy.terms
    if fair and not known.all():
        text = (
            f"{(~known).sum():,} of {len(y):,} applicants have no outcome, as the refused never "
            f"do. Version {new.version}'s PD stands in, so figures with them in are estimates, "
            "and favour that version."
        )
        why.append(Note("estimates", text))

    def book(at: Bools) -> ApplicantGroup:
        size, lost = float(weight[at].sum()), float(weight[at] @ bad[at])
        gain, loss = (terms.gain, terms.loss) if terms and fair else (None, None)
        return ApplicantGroup(
            applicants=size,
            share=size / weight.sum(),
            outcomes=int(known[at].sum()),
            bad_rate=lost / size if size and fair else None,
            profit=gain * (size - lost) - loss * lost if gain and loss else None,
            estimated=not known[at].all(),
        )

    swaps = [
        Swap(old=was, new=now, **dict(book(at)))
        for (a, was), (b, now) in product(enumerate(ACTIONS), repeat=2)
        if (at := (before.action == a) & (after.action == b)).any()
    ]
    judged = y[known], before.pd[known], after.pd[known], weight[known]
    return Preview(
        model=new.name,
        versions=(old.version, new.version),
        approved=(book(before.action == APPROVE), book(after.action == APPROVE)),
        swaps=tuple(swaps),
        rules=tuple(_rule_counts(new, after.rules, weight)),
        calibration=tuple(_calibration(*judged)) if fair and known.any() else (),
        ranking=_ranking(*judged) if fair else None,
        impacts=tuple(i for name in protected for i in _impacts(applicants, name, usable, sides)),
        notes=(*notes, *why),
    )


def _comparable(old: Scorer, new: Scorer, trained: list[int]) -> tuple[bool, list[Note]]:
    """Whether outcomes may be set against both versions."""
    if len({(s.bundle.target.column, s.bundle.target.horizon) for s in (old, new)}) > 1:
        text = "The two predict different outcomes, so only their actions are compared."
        return False, [Note("other_target", text)]
    if not trained:
        return True, []
    if old.fitted == new.fitted:
        text = "The model was trained on some of these rows, which flatters both versions alike."
        return True, [Note("training_rows", text)]
    text = (
        f"Version {trained[-1]} was trained on some of these rows, so the two are not ranked: no "
        "bad rate, profit, calibration or AUC is given. Use rows that neither has seen."
    )
    return False, [Note("training_rows", text)]


def _rule_counts(scorer: Scorer, fired: Ints, weight: Floats) -> Iterator[RuleCount]:
    if decider := scorer.decider:
        terms = decider.policy.terms
        listed = {*(rule.code for rule in terms.rules), *terms.unsure}
        for k, code in enumerate(decider.codes):
            holds, decides = weight @ (fired == k).any(axis=1), weight @ (fired[:, 0] == k)
            if holds or code in listed:
                yield RuleCount(code=code, holds=holds, decides=decides)


def _calibration(y: Floats, old: Floats, new: Floats, weight: Floats) -> Iterator[CalibrationBand]:
    """In bands of the two PDs' mean, which favours neither."""
    mean = (old + new) / 2
    edges = np.unique(np.quantile(mean, np.arange(1, _BANDS + 1) / _BANDS, method="lower"))
    bands = {f"PD up to {edge:.3%}": edges.searchsorted(mean) == k for k, edge in enumerate(edges)}
    for band, at in (bands | {"all": np.ones(len(y), bool)}).items():
        rate, was, now = (float(np.average(v[at], weights=weight[at])) for v in (y, old, new))
        yield CalibrationBand(band=band, outcomes=at.sum(), default_rate=rate, mean_pd=(was, now))


def _ranking(y: Floats, old: Floats, new: Floats, weight: Floats) -> Ranked | None:
    if min(y.sum(), len(y) - y.sum()) < _FEWEST_OF_A_CLASS:
        return None
    p = or_reason(lambda: delong(y, new, old, weight).p)
    areas = auc(y, old, weight).value, auc(y, new, weight).value
    return Ranked(auc=areas, p=None if isinstance(p, str) else p)


def _impacts(
    applicants: Applicants, name: str, usable: Bools, sides: Sequence[_Side]
) -> Iterator[GroupImpact]:
    if (column := applicants.column(name)) is None:
        raise InputError(f"These applicants have no column '{name}' to test for adverse impact.")
    members, weight = segment_rows(column.filter(usable)), applicants.weight[usable]
    sizes = {group: int(at.sum()) for group, at in members.items()}
    rates = [
        {g: Proportion.of(1.0 * (s.action[at] == APPROVE), weight[at]) for g, at in members.items()}
        for s in sides
    ]
    ratios = [impacts(sizes, approvals) for approvals in rates]
    for group, size in sizes.items():
        was, now = (r if isinstance(r := found[group], ImpactRatio) else None for found in ratios)
        approved = rates[0][group].rate, rates[1][group].rate
        yield GroupImpact(column=name, group=group, rows=size, approved=approved, ratio=(was, now))

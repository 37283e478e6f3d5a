"""How distress lines up with other kinds of crisis, in the periods that both datings cover."""

import numpy as np

from solvent.systemic.regimes import Dating, runs
from solvent.systemic.results import Overlap
from solvent.systemic.study import Study
from solvent.values import Floats

_YEARS_APART = 2
"""An episode and a crisis go together if they overlap, or start this close to each other."""


def overlaps(study: Study, dating: Dating | None) -> list[Overlap]:
    if dating is None:
        return []
    reach = _YEARS_APART * study.grid.per_year
    return [overlap(kind, dating.status, crisis, reach) for kind, crisis in study.crises.items()]


def overlap(kind: str, distress: Floats, crisis: Floats, reach: int) -> Overlap:
    covered = ~np.isnan(distress + crisis)
    ours, theirs = (
        [run for run in runs(status == 1) if covered[run[0], run[1] : run[2]].any()]
        for status in (distress, crisis)
    )
    # For each crisis that has an episode: the periods by which the nearest one started later.
    delays = []
    for economy, start, stop in theirs:
        near = [
            begun - start
            for k, begun, ended in ours
            if k == economy and (abs(begun - start) <= reach or (begun < stop and start < ended))
        ]
        if near:
            delays.append(min(near, key=abs))
    flagged, actual = covered & (distress == 1), covered & (crisis == 1)
    both, sizes = (flagged & actual).sum(), flagged.sum() + actual.sum()
    return Overlap(
        kind=kind,
        crises=len(theirs),
        distress_first=sum(delay < 0 for delay in delays),
        together=delays.count(0),
        crisis_first=sum(delay > 0 for delay in delays),
        precision=both / flagged.sum() if flagged.any() else None,
        recall=both / actual.sum() if actual.any() else None,
        f1=2 * both / sizes if sizes else None,
    )

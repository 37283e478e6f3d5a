"""An economy's forecast with its attributions, and what-ifs. The service runs this."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from solvent.errors import Fault, InputError, suggestion
from solvent.fields.records import from_records
from solvent.fields.schema import Derivation, Field
from solvent.notes import texts
from solvent.scoring.boundary import gain
from solvent.scoring.forms.base import METHODS
from solvent.scoring.scorer import Scorer
from solvent.systemic.results import Forecast


def forecast(
    scorer: Scorer, economy: str, period: str, in_distress: bool | None, values: Mapping[str, Any]
) -> Forecast:
    rows = from_records(scorer.schema, [{"features": dict(values)}])
    if rows.faults:
        raise InputError.of(rows.faults[0])
    scores = scorer.score(rows)
    assert scores.shap is not None
    _, base, (shap,), method = scores.shap
    by_group: dict[str, float] = defaultdict(float)
    for field, value in zip(scorer.schema.fields, shap.tolist(), strict=True):
        by_group[field.group or field.name] += value
    return Forecast(
        economy=economy,
        period=period,
        probability=scores.pd[0],
        alarm=bool(scores.default[0]),
        in_distress=in_distress,
        predictors=dict(values),
        shap_method=METHODS[method if isinstance(method, int) else method.item()],
        shap_base=base,
        shap=dict(zip(scorer.schema.names, shap.tolist(), strict=True)),
        shap_by_group=by_group,
        warnings=texts(scores.warnings.get(0, [])),
    )


def what_if(
    scorer: Scorer,
    baseline: Forecast,
    derived: Mapping[str, Derivation],
    changes: Mapping[str, Any],
) -> Forecast:
    """The forecast with new values in its own period. Their changes and means move with them."""
    old = baseline.predictors
    if unknown := [name for name in changes if name not in old]:
        hints = [Fault(name, f"is not a predictor. {suggestion(name, old)}") for name in unknown]
        raise InputError.of(hints)
    new = {**old, **changes}
    if faults := from_records(scorer.schema, [{"features": new}]).faults:
        raise InputError.of(faults[0])
    for name, rule in derived.items():
        share = gain(Field(name=name, derived=rule))
        if share and rule.source in changes and name not in changes and new.get(name) is not None:
            before, after = old[rule.source], new[rule.source]
            gap = before is None or after is None
            new[name] = None if gap else new[name] + share * (after - before)
    return forecast(scorer, baseline.economy, baseline.period, baseline.in_distress, new)

"""What a systemic run found, as it is stored with the model and served. Gaps are null."""

import json
from typing import Literal, Self

from pydantic import Field

from solvent.errors import BundleError
from solvent.fields.periods import Frequency
from solvent.fields.schema import Derivation
from solvent.stats.lights import Finding, light_of
from solvent.values import Frozen
from solvent.wording import counted

FILE, FORMAT = "systemic.json", 2
_READABLE = (1, FORMAT)
"""Format 2 added keys, each with a default."""
ALL, POOL, LOGIT, BASE_RATE = "all", "pool", "plain logit", "base rate"
Method = Literal["markov", "rise", "level", "given"]
_LEAST_AUC = 0.6
Series = dict[str, list[float | None]]
"""By economy, a value for each of the run's periods."""


class Estimate(Frozen):
    value: float = Field(description="The posterior median.")
    low: float = Field(description="With `high`, the 90% interval.")
    high: float
    r_hat: float
    effective_size: float


class Episode(Frozen):
    economy: str
    start: str
    end: str
    periods: int
    ongoing: bool = Field(description="The economy's data ends in this episode.")
    peak: float | None = Field(description="The highest value of the rate.")


class Indices(Frozen):
    rate: str
    values: Series


class Regimes(Frozen):
    method: Method
    distress_share: float
    parameters: dict[str, Estimate]
    probabilities: Series


class Forecast(Frozen):
    economy: str
    period: str = Field(description="The latest period with enough predictors.")
    probability: float = Field(description="That distress starts within the horizon.")
    alarm: bool = Field(description="The probability is above the model's threshold.")
    in_distress: bool | None = Field(
        description="If true, the probability does not apply: the model knows only calm periods. "
        "Null if the period is not dated."
    )
    predictors: dict[str, float | None]
    shap_method: str
    shap_base: float = Field(description="With either set of values, it adds up to the log-odds.")
    shap: dict[str, float]
    shap_by_group: dict[str, float]
    warnings: list[str]


class RiskIndex(Frozen):
    """The served model's mean probability over a group's calm economies, and what makes it up."""

    periods: list[str]
    probability: list[float]
    base: float
    contributions: dict[str, list[float]] = Field(
        description="By predictor group. With `base`, they add up to the probability."
    )


class Skill(Frozen):
    """How well one subset's forecasts did: for each learner, and for the pool."""

    subset: str
    rows: int
    positives: int
    auc: dict[str, float] = Field(description="Empty unless the subset has both outcomes.")
    log_likelihood: dict[str, float] = Field(description="The mean over the rows.")


class Contender(Frozen):
    name: str
    auc: float | None = Field(description="Null for the base rate.")
    raw_auc: float | None = Field(
        description="Of the probabilities as they stood, which drift with the base rate."
    )
    lead: float | None = Field(description="The pool's AUC less this one's.")
    lead_low: float | None = Field(
        description="With `lead_high`, a 95% interval from resampling whole economies."
    )
    lead_high: float | None
    log_likelihood: float
    threshold: float | None = Field(
        description="For an alarm, when the test began. The benchmark's is in its own units."
    )
    hit_rate: float | None = Field(description="The share of rows before distress with an alarm.")
    false_alarm_rate: float | None = Field(description="The share of the other rows with one.")


class EconomySkill(Frozen):
    economy: str
    rows: int
    positives: int
    auc: dict[str, float] = Field(description="Empty unless the economy has both outcomes.")
    hits: dict[str, int]
    false_alarms: dict[str, int]


class Comparison(Frozen):
    """The pool beside simpler forecasts, on the rows that all of them cover."""

    rows: int
    positives: int
    benchmark: str = Field(description="The predictor that is one of the models.")
    models: list[Contender]
    by_economy: list[EconomySkill]

    def of(self, name: str) -> Contender:
        return next(model for model in self.models if model.name == name)


class Validation(Frozen):
    description: str
    weights: dict[str, float]
    overall: Skill
    by_group: list[Skill]
    by_time: list[Skill]
    probabilities: Series
    mean_forecast: list[float | None] = Field(description="By period, over the rows with a label.")
    observed: list[float | None] = Field(description="The share of them that entered distress.")
    base_rates: list[float | None] = Field(
        default_factory=list,
        description="By period, of the model then in use. AUCs go by the odds relative to it.",
    )
    comparison: Comparison | None = Field(None, description="For a back-test.")


class Overlap(Frozen):
    """Distress against another kind of crisis. A crisis goes with an episode that it overlaps, or
    that starts within two years of it."""

    kind: str
    crises: int
    distress_first: int
    together: int = Field(description="The crises that start in the same period as an episode.")
    crisis_first: int
    precision: float | None = Field(description="The share of periods of distress in a crisis.")
    recall: float | None = Field(description="The share of periods of crisis in distress.")
    f1: float | None


class Effect(Frozen):
    outcome: str
    group: str
    term: str
    coefficient: float
    error: float | None = Field(description="Clustered by economy; null if only one bears on it.")
    p: float | None
    rows: int
    economies: int


class Results(Frozen):
    name: str
    description: str
    simulated: bool
    frequency: Frequency
    horizon: int
    periods: list[str]
    economy_groups: dict[str, list[str]]
    derived: dict[str, Derivation]
    indices: Indices | None
    regimes: Regimes | None
    episodes: list[Episode]
    forecasts: list[Forecast]
    risk: dict[str, RiskIndex]
    validation: Validation
    backtest: Validation | None
    impact: list[Effect]
    notes: list[str]
    overlaps: list[Overlap] = Field(default_factory=list)
    threshold: float | None = None
    """The served model's."""

    @property
    def ahead(self) -> str:
        return counted(self.horizon, self.frequency)

    @property
    def caution(self) -> str | None:
        """Given where the forecasts should not be acted on."""
        tests = filter(None, (self.validation, self.backtest))
        if (lowest := min(test.overall.auc.get(POOL, 1) for test in tests)) >= _LEAST_AUC:
            return None
        return (
            f"The forecasts are little better than chance (AUC {lowest:.2f}). Do not rely on them."
        )

    @property
    def findings(self) -> list[Finding]:
        """The gravest of them is the version's verdict."""
        ranking = self.caution or f"No test gives an AUC under {_LEAST_AUC}."
        found = [Finding(topic="Ranking", light=light_of(False, bool(self.caution)), text=ranking)]
        if not (compared := self.backtest and self.backtest.comparison):
            text = "No back-test compares the model with simpler forecasts."
            return [*found, Finding(topic="Back-test", light="amber", text=text)]
        for topic, name in (("Benchmark", compared.benchmark), ("Plain logit", LOGIT)):
            rival = compared.of(name)
            lead, low, high = rival.lead or 0.0, rival.lead_low, rival.lead_high
            text = f"The back-test's AUC is {abs(lead):.3f} {'above' if lead > 0 else 'below'} "
            text += f"that of '{name}'"
            text += (
                "." if low is None else f" (95% interval of the lead: {low:+.3f} to {high:+.3f})."
            )
            # A model should beat one predictor, and not be clearly worse than a logit on them all.
            weak = (high or 0.0) < 0 if name == LOGIT else lead <= 0
            found.append(Finding(topic=topic, light=light_of(weak), text=text))
        ours, base = (compared.of(name).log_likelihood for name in (POOL, BASE_RATE))
        text = f"The back-test's log-likelihood is {ours:.4f}, and the base rate's {base:.4f}."
        return [*found, Finding(topic="Probabilities", light=light_of(ours <= base), text=text)]

    def undated(self, forecast: Forecast) -> bool:
        """Whether others are dated and it is not, so that it may be in distress already."""
        return self.regimes is not None and forecast.in_distress is None

    def pack(self) -> str:
        return json.dumps({"format": FORMAT, **self.model_dump()}, allow_nan=False)

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        try:
            document = json.loads(content)
            if (stated := document.pop("format")) not in _READABLE:
                raise BundleError(f"{FILE} has format {stated}; this release reads up to {FORMAT}.")
            return cls.model_validate(document)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BundleError(f"{FILE} is damaged ({type(error).__name__}).") from error

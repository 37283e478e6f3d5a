"""What a systemic run found, as it is stored with the model and served. Gaps are null."""

import json
from typing import Literal, Self

from pydantic import Field

from solvent.errors import BundleError
from solvent.fields.periods import Frequency
from solvent.fields.schema import Derivation
from solvent.values import Frozen
from solvent.wording import counted

FILE, FORMAT = "systemic.json", 1
ALL, POOL = "all", "pool"
_LEAST_AUC = 0.6
Series = dict[str, list[float | None]]
"""By economy, a value for each of the run's periods."""


def in_words(periods: int, frequency: Frequency) -> str:
    return counted(periods, frequency)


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
    method: Literal["markov", "level", "given"]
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


class Validation(Frozen):
    description: str
    weights: dict[str, float]
    overall: Skill
    by_group: list[Skill]
    by_time: list[Skill]
    probabilities: Series
    mean_forecast: list[float | None] = Field(description="By period, over the rows with a label.")
    observed: list[float | None] = Field(description="The share of them that entered distress.")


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

    @property
    def ahead(self) -> str:
        return in_words(self.horizon, self.frequency)

    @property
    def caution(self) -> str | None:
        """Given where the forecasts should not be acted on."""
        tests = filter(None, (self.validation, self.backtest))
        if (lowest := min(test.overall.auc.get(POOL, 1) for test in tests)) >= _LEAST_AUC:
            return None
        return (
            f"The forecasts are little better than chance (AUC {lowest:.2f}). Do not rely on them."
        )

    def undated(self, forecast: Forecast) -> bool:
        """Whether others are dated and it is not, so that it may be in distress already."""
        return self.regimes is not None and forecast.in_distress is None

    def pack(self) -> str:
        return json.dumps({"format": FORMAT, **self.model_dump()}, allow_nan=False)

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        try:
            document = json.loads(content)
            if (stated := document.pop("format")) != FORMAT:
                raise BundleError(f"{FILE} has format {stated}; this release reads {FORMAT}.")
            return cls.model_validate(document)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BundleError(f"{FILE} is damaged ({type(error).__name__}).") from error

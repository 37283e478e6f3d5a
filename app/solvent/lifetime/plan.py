"""What a projection assumes: macro scenarios, exposure, loss given default, and staging."""

from collections import Counter
from collections.abc import Mapping
from math import isclose
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from solvent.scoring.forms.cumulative import LONGEST
from solvent.values import Frozen, parse, read_toml

Finite = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Share = Annotated[Finite, Field(ge=0, le=1)]
Column = Annotated[str, Field(min_length=1, description="A column, or an expression on columns.")]


class MacroScenario(Frozen):
    name: str = Field(min_length=1, max_length=100)
    weight: Share = 1.0
    paths: dict[str, Annotated[tuple[Finite, ...], Field(min_length=1, max_length=LONGEST)]] = (
        Field({}, description="By macro field, its values from the next period on.")
    )
    lgd: Share | Column | None = Field(None, description="In place of the plan's.")


class Staging(Frozen):
    origination: dict[str, Column] = Field(
        {}, description="By field, its value when the loan was made."
    )
    expected_pd: Column | None = Field(
        None, description="Or: the PD that was expected at origination for the remaining life."
    )
    multiple: Annotated[Finite, Field(ge=1)] = 3.0
    low_risk: Share = 0.003
    days_past_due: Column | None = None
    stage_2_days: int = Field(30, ge=0)
    stage_3_days: int = Field(90, ge=0)
    defaulted: Column | None = Field(None, description="1 for a loan that is in default now.")

    @model_validator(mode="after")
    def _one_expectation(self) -> Self:
        if self.origination and self.expected_pd:
            raise ValueError("give either origination or expected_pd")
        return self


class LifetimePlan(Frozen):
    standard: Literal["ifrs9", "cecl"] = "ifrs9"
    scenarios: tuple[MacroScenario, ...] = Field(
        (MacroScenario(name="base"),), min_length=1, max_length=50
    )
    reversion: int | None = Field(
        None,
        ge=0,
        le=LONGEST,
        description="Periods from a path's end to the long-run mean; by default, two years.",
    )
    exposure: Column | None = None
    repayment: Literal["bullet", "annuity"] = "bullet"
    interest_rate: Share | Column | None = Field(
        None, description="A year, for an annuity; by default, the discount rate."
    )
    lgd: Share | Column | None = None
    discount_rate: Share | Column = Field(0.0, description="A year.")
    staging: Staging = Staging()
    segments: tuple[str, ...] = Field((), max_length=20, description="Columns to total by.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        name, count = Counter(scenario.name for scenario in self.scenarios).most_common(1)[0]
        if count > 1:
            raise ValueError(f"two scenarios are named '{name}'")
        if not isclose(total := sum(s.weight for s in self.scenarios), 1, abs_tol=1e-6):
            raise ValueError(f"the scenarios' weights add up to {total:g}, and must add up to 1")
        known = [self.lgd is not None or s.lgd is not None for s in self.scenarios]
        if self.exposure is not None and not all(known):
            raise ValueError("expected loss needs lgd, for the plan or for each scenario")
        if self.exposure is None and (any(known) or self.staging != Staging()):
            raise ValueError("stages and expected loss need exposure: the column of balances")
        if self.repayment == "annuity" and self.interest_rate is None and self.discount_rate == 0:
            raise ValueError("an annuity needs interest_rate")
        return self

    @classmethod
    def of(cls, given: str | PathLike[str] | Mapping[str, Any] | None) -> "LifetimePlan":
        """From a TOML file, or its keys."""
        if isinstance(given, str | PathLike):
            return parse(cls, read_toml(Path(given)), str(given))
        return parse(cls, given or {})

    @property
    def columns(self) -> list[str]:
        """Each column or expression that is read from the loans, beside the model's fields."""
        staging = self.staging
        given = [self.exposure, self.interest_rate, self.lgd, self.discount_rate]
        given += [*(s.lgd for s in self.scenarios), *staging.origination.values()]
        given += [staging.expected_pd, staging.days_past_due, staging.defaulted]
        return list(dict.fromkeys(text for text in given if isinstance(text, str)))

"""The systemic recipe: the tables, how distress is dated, and what is forecast and estimated."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import tomli_w
from pydantic import BeforeValidator, Field, model_validator

from solvent.errors import InputError
from solvent.fields.schema import fold
from solvent.systemic.countries import match
from solvent.tables.options import ReadOptions
from solvent.training.recipe import History, ModelSpec, Name, Text, Threshold
from solvent.values import Frozen, parse, read_toml

INDEX = "pd_index"
_POOL = {"learners": ("lasso", "lda", "rbf_svm", "forest", "xgboost"), "pool": "linear"}


def _named(columns: Any) -> Any:
    return {name: name for name in columns} if isinstance(columns, list | tuple) else columns


def _pooled(model: Any) -> Any:
    return _POOL | model if isinstance(model, dict) else model


def _spelled_out(rule: Any) -> Any:
    return {"value": rule} if isinstance(rule, str) else rule


class DataFile(Frozen):
    file: Path | None = None
    sample: Literal["economies"] | None = None
    """The simulated sample, in place of a file."""
    read: ReadOptions = ReadOptions()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.sample is None):
            raise ValueError("give either a file or a sample")
        return self


class Firms(DataFile):
    """A row per firm and period."""

    economy: str
    time: str
    pd: str = "pd"
    id: str | None = None
    capital: str | None = None
    sector: str | None = None
    ratios: tuple[str, ...] = ()
    least_firms: int = Field(20, ge=1)


class PanelTable(DataFile):
    """A row per economy and period. With no `economy`, its values hold for all economies."""

    economy: str | None = None
    time: str | None = None
    wide: str | None = None
    """The name of the one variable of a table with a column per economy, or per period."""
    series: str | None = None
    """A column that says which variable a row holds. `columns` then chooses among its values."""
    value: str = "value"
    """With `series` and `time`: the column of numbers."""
    columns: Annotated[dict[str, str], BeforeValidator(_named)] = Field(default_factory=dict)
    """The columns to read, under the names to give them. By default, every column of numbers."""
    group: str | None = None
    """A column that puts each economy in a group."""

    @model_validator(mode="after")
    def _shaped(self) -> Self:
        if self.series and (self.wide or not self.economy):
            raise ValueError("a series column goes with an economy column, and not with wide")
        if self.wide and (self.economy is None) == (self.time is None):
            raise ValueError("a wide table has an economy column or a time column: name that one")
        if not (self.wide or self.series) and self.time is None:
            raise ValueError("name the time column")
        if self.group and not self.economy:
            raise ValueError("a group column needs an economy column")
        return self


class Dates(DataFile):
    """A row per crisis."""

    economy: str = "economy"
    start: str = "start"
    end: str = "end"
    since: Text | None = None
    until: Text | None = None
    """With `since`, the periods that the list covers; by default, those of the data."""


class Distress(Frozen):
    """Where distress comes from: `rate`, `status`, `dates` or `label`."""

    rate: str | None = None
    status: str | None = None
    dates: Dates | None = None
    label: str | None = None
    method: Literal["auto", "markov", "rise", "level"] = "auto"
    multiple: float = Field(2.0, gt=1)
    least_rise: float | None = Field(None, ge=0)
    """In the rate's unit; by default, one percentage point."""
    least_years: float = Field(10, gt=0)
    chains: int = Field(4, ge=2, le=32)
    draws: int = Field(600, ge=20, le=100_000)

    @property
    def column(self) -> str | None:
        return self.rate or self.status or self.label

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.rate, self.status, self.dates, self.label))) != 1:
            raise ValueError("give exactly one of rate, status, dates and label")
        return self


class Predictor(Frozen):
    """`value`, then one of `change`, `growth`, `mean` and `gap`, then `world`, then `lag`."""

    value: str
    change: int | None = Field(None, ge=1, le=1200)
    growth: int | None = Field(None, ge=1, le=1200)
    mean: int | None = Field(None, ge=2, le=1200)
    gap: bool = False
    world: bool = False
    lag: int = Field(0, ge=0, le=1200)
    """The periods until a value is published."""
    direction: Literal["increasing", "decreasing"] | None = None

    @model_validator(mode="after")
    def _one_step(self) -> Self:
        if sum(map(bool, (self.change, self.growth, self.mean, self.gap))) > 1:
            raise ValueError(
                "give one of change, growth, mean and gap; a predictor can use another"
            )
        return self


class EarlyWarning(Frozen):
    horizon: int | None = Field(None, ge=1)
    """In periods; by default, a year."""
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    folds: int = Field(5, ge=2, le=20)
    dating: Literal["real_time", "whole_sample"] = "real_time"
    backtest_from: Text | None = None
    refit_years: int = Field(1, ge=1)
    benchmark: str | None = None
    """A column for the back-test to beat; by default, the strongest predictor before it began."""
    aftermath: int = Field(0, ge=0, le=1200)
    """The periods after an episode that have no label."""
    skip: tuple[tuple[Text, Text], ...] = ()
    """The first and last of runs of periods that have none, such as wars."""


class ImpactSpec(Frozen):
    outcomes: tuple[str, ...] = ()
    banking_crisis: str | None = None


T = TypeVar("T", bound=DataFile)


class Naming(Frozen):
    """What a user says of economies' names, in every table."""

    same_as: dict[str, Text] = Field(default_factory=dict)
    leave_out: tuple[Text, ...] = ()

    def known_as(self, name: str) -> str:
        return next((new for old, new in self.same_as.items() if fold(old) == fold(name)), name)

    def kept(self, names: Sequence[str]) -> list[str]:
        unwanted = match(names, [*map(self.known_as, self.leave_out)]) if self.leave_out else {}
        return [name for name in names if name not in unwanted]


class SystemicRecipe(Naming):
    name: Name
    description: str = ""
    seed: int = Field(0, ge=0, lt=2**31)
    firms: Firms | None = None
    panels: tuple[PanelTable, ...] = ()
    distress: Distress = Distress(rate=INDEX)
    crises: dict[str, Dates] = Field(default_factory=dict)
    """Other kinds of crisis, to compare distress with."""
    predictors: dict[str, Annotated[Predictor, BeforeValidator(_spelled_out)]] = Field(
        default_factory=dict
    )
    """By default, every column of numbers."""
    warning: EarlyWarning = EarlyWarning()
    history: History = History()
    model: Annotated[ModelSpec, BeforeValidator(_pooled)] = ModelSpec.model_validate(_POOL)
    threshold: Threshold = Threshold()
    impact: ImpactSpec = ImpactSpec()
    economy_groups: dict[str, tuple[Text, ...]] = Field(default_factory=dict)
    predictor_groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _dates_the_index(cls, document: Any) -> Any:
        """Firms' index is dated unless `[distress]` names another source."""
        rule = document.get("distress") if document.get("firms") else None
        if isinstance(rule, dict) and rule.keys().isdisjoint(("rate", "status", "dates", "label")):
            return document | {"distress": rule | {"rate": INDEX}}
        return document

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.firms and not any(table.economy or table.wide for table in self.panels):
            raise ValueError("give [firms], or [[panels]] with an economy column")
        if self.distress.label and self.warning.horizon is None:
            raise ValueError("a ready-made label needs its horizon, in periods")
        dated = self.impact.outcomes or self.crises or self.warning.aftermath
        if self.distress.label and dated:
            raise ValueError(
                "impact, crises and aftermath need periods of distress, which a forward label lacks"
            )
        return self

    @property
    def simulated(self) -> bool:
        return any(table and table.sample for table in (self.firms, *self.panels))

    @classmethod
    def load(cls, path: Path) -> "SystemicRecipe":
        """A recipe's files are found from the recipe's own folder."""

        def found(table: T) -> T:
            file = table.file and (path.parent / table.file.expanduser()).resolve()
            return table.replace(file=file)

        if "data" in (document := read_toml(path)):
            raise InputError(f"{path} has [data], as a borrower recipe does. Use `solvent train`.")
        recipe = parse(cls, document, str(path))
        dates = recipe.distress.dates
        return recipe.replace(
            firms=recipe.firms and found(recipe.firms),
            panels=tuple(map(found, recipe.panels)),
            distress=recipe.distress.replace(dates=dates and found(dates)),
            crises={kind: found(table) for kind, table in recipe.crises.items()},
        )

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

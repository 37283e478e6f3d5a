"""The systemic recipe: the tables, how distress is dated, and what is forecast and estimated."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import tomli_w
from pydantic import BeforeValidator, Field, model_validator

from solvent.errors import InputError
from solvent.tables.options import ReadOptions
from solvent.training.recipe import History, Model, Name, Text, Threshold
from solvent.values import Frozen, parse, read_toml

INDEX = "pd_index"
_POOL = {"learners": ("lasso", "lda", "rbf_svm", "forest", "xgboost"), "pool": "linear"}


def _named(columns: Any) -> Any:
    return {name: name for name in columns} if isinstance(columns, list | tuple) else columns


def _pooled(model: Any) -> Any:
    return _POOL | model if isinstance(model, dict) else model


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
    columns: Annotated[dict[str, str], BeforeValidator(_named)] = Field(default_factory=dict)
    """The columns to read, under the names to give them. By default, every column of numbers."""
    group: str | None = None
    """A column that puts each economy in a group."""

    @model_validator(mode="after")
    def _shaped(self) -> Self:
        if self.wide and (self.economy is None) == (self.time is None):
            raise ValueError("a wide table has an economy column or a time column: name that one")
        if not self.wide and self.time is None:
            raise ValueError("name the time column")
        if self.group and not self.economy:
            raise ValueError("a group column needs an economy column")
        return self


class Dates(DataFile):
    """A row per crisis."""

    economy: str = "economy"
    start: str = "start"
    end: str = "end"
    until: Text | None = None
    """The last period that the list covers; by default, the last of the data."""


class Distress(Frozen):
    """Where distress comes from: `rate`, `status`, `dates` or `label`."""

    rate: str | None = None
    status: str | None = None
    dates: Dates | None = None
    label: str | None = None
    method: Literal["markov", "level"] = "markov"
    multiple: float = Field(2.0, gt=1)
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


class EarlyWarning(Frozen):
    horizon: int | None = Field(None, ge=1)
    """In periods; by default, a year."""
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    folds: int = Field(5, ge=2, le=20)
    dating: Literal["real_time", "whole_sample"] = "real_time"
    backtest_from: Text | None = None
    refit_years: int = Field(1, ge=1)


class Impact(Frozen):
    outcomes: tuple[str, ...] = ()
    banking_crisis: str | None = None


T = TypeVar("T", bound=DataFile)


class SystemicRecipe(Frozen):
    name: Name
    description: str = ""
    seed: int = Field(0, ge=0, lt=2**31)
    firms: Firms | None = None
    panels: tuple[PanelTable, ...] = ()
    distress: Distress = Distress(rate=INDEX)
    warning: EarlyWarning = EarlyWarning()
    history: History = History()
    model: Annotated[Model, BeforeValidator(_pooled)] = Model.model_validate(_POOL)
    threshold: Threshold = Threshold()
    impact: Impact = Impact()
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
        if self.distress.label and self.impact.outcomes:
            raise ValueError("impact needs periods of distress, which a forward label lacks")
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
        )

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

"""The recipe: everything that decides a model, as one TOML file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_serializer,
    model_validator,
)

from solvent.errors import InputError
from solvent.scoring.policy import PolicyTerms
from solvent.scoring.rating import RatingScale
from solvent.scoring.target import Entity, Target
from solvent.tables.options import ReadOptions
from solvent.tables.queries import without_password
from solvent.training.field_rule import FieldRule
from solvent.values import Frozen, parse, read_toml


def _usable_name(name: str) -> str:
    if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
        raise ValueError("may hold only letters, digits, - and _, since it is part of a URL")
    return name


Name = Annotated[str, Field(max_length=100), AfterValidator(_usable_name)]
Text = Annotated[str, BeforeValidator(str)]
"""A value or period, which TOML lets people write without quotes."""
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]
"""One value, or a list of them."""
MONOTONE_LEARNERS = (
    "auto",
    "lasso",
    "linear_svm",
    "logistic",
    "scorecard",
    "smooth",
    "symmetric",
    "xgboost",
)
"""Those that can hold a field to a direction. Preparing the data must know without loading them."""
Setting = bool | int | float | str | list[int]


class Data(Frozen):
    file: Path | None = None
    sample: str | None = None
    """A simulated sample, in place of a file."""
    database: str | None = Field(None, repr=False)
    """A URL, in place of a file. Its password is never written out."""
    query: str | None = None
    read: ReadOptions = ReadOptions()
    target: str
    entity: Entity = "borrower"
    """What a row is about."""
    positive: Texts = ()
    negative: Texts = ()
    undecided: Texts = ()
    """The target's values that mean neither outcome. Training records them, for monitoring."""
    id: str | None = None
    time: str | None = None
    weight: str | None = None
    count: str | None = None
    """Each row stands for this many loans."""
    benchmark: str | None = None
    """A score in use today. It stays out of the fields, and the report compares with it."""
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    filter: str | None = None
    """An SQL condition on the file's columns."""
    special_codes: tuple[float, ...] | None = None
    """For every number that has no list of its own. By default, training finds them."""
    horizon: int | None = Field(None, ge=1)
    """The number of periods that the target looks ahead."""
    target_is_status: bool = False
    """The target says whether a loan is in default now, and labels are built from its history."""
    repaid: str | None = None
    """In a history, the column that marks repayment."""
    early_end: Literal["repaid", "unknown"] | None = None
    """In a history, what it means when a loan leaves the data."""
    target_is_fixed: bool = False
    """The target says who fails in the end. Training records it, for monitoring."""
    population_default_rate: float | None = Field(None, gt=0, lt=1)
    segments: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    """Kept out of the model, for the fairness check."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if sum(source is not None for source in (self.file, self.sample, self.database)) > 1:
            raise ValueError("give either a file or a sample or a database")
        if (self.database is None) != (self.query is None):
            raise ValueError("database and query go together")
        if (self.repaid or self.early_end) and not self.target_is_status:
            raise ValueError("repaid and early_end describe a history: set target_is_status")
        if self.count and self.target_is_status:
            raise ValueError("a history has a row for each loan and period, and so no count")
        if self.target_is_status and not (self.id and self.time):
            raise ValueError("target_is_status needs an id and a time column")
        return self

    @field_serializer("database")
    def _without_password(self, url: str | None) -> str | None:
        return url and without_password(url)

    @property
    def outcome(self) -> Target:
        """What a model predicts, once training has written the target's values here."""
        return Target(
            column=self.target,
            positive=self.positive,
            negative=self.negative,
            undecided=self.undecided,
            is_status=self.target_is_status,
            is_fixed=self.target_is_fixed,
            horizon=self.horizon or 1,
            entity=self.entity,
            repaid=self.repaid,
            early_end=self.early_end,
        )


class Split(Frozen):
    method: Literal["auto", "random", "entity", "time"] = "auto"
    holdout: float = Field(0.2, ge=0, le=0.9)
    test_from: Text | None = None
    folds: Literal[0] | Annotated[int, Field(ge=2, le=20)] = 0
    """0 stands for five, or fewer where there are so many rows that they would add nothing."""


class History(Frozen):
    """Fields derived from an entity's earlier periods."""

    lags: int = Field(0, ge=0, le=60)
    changes: tuple[Annotated[int, Field(ge=1)], ...] = ()
    means: tuple[Annotated[int, Field(ge=2)], ...] = ()
    fields: tuple[str, ...] = ()
    """By default, every number."""


class ModelSpec(Frozen):
    learners: tuple[str, ...] = Field(("auto",), min_length=1)
    pool: Literal["log_odds", "linear"] = "log_odds"
    selectors: tuple[str, ...] = ()
    balancing: Literal["none", "weights", "smote"] = "none"
    monotone: bool = False
    """Hold every number to one direction: its declared one, or else the one that it shows."""
    positive_weight: float | None = Field(None, gt=0)
    """By default, the weight that evens the classes."""
    outlier_fences: float | None = Field(None, gt=0)
    """Train without rows that lie this many IQRs outside the quartiles."""
    settings: dict[str, dict[str, Setting]] = Field(default_factory=dict)
    """By learner or selector."""


class Threshold(Frozen):
    policy: Literal["g_mean", "fixed", "cost"] = "g_mean"
    value: float | None = Field(None, gt=0, lt=1)
    cost_ratio: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for policy, key in (("fixed", "value"), ("cost", "cost_ratio")):
            if (self.policy == policy) != (getattr(self, key) is not None):
                raise ValueError(f"the policy '{policy}' and the key '{key}' go together")
        return self


class StressSettings(Frozen):
    scale: bool = True


class Lifetime(Frozen):
    age: str
    """The column of periods since origination."""
    remaining: str
    """The column of periods to maturity."""
    periods_per_year: int | None = Field(None, ge=1, le=365)


class Recipe(Frozen):
    name: Name
    description: str = ""
    seed: int = Field(0, ge=0, lt=2**31)
    data: Data
    split: Split = Split()
    history: History = History()
    model: ModelSpec = ModelSpec()
    threshold: Threshold = Threshold()
    scale: RatingScale = RatingScale()
    policy: PolicyTerms | None = None
    stress: StressSettings = StressSettings()
    lifetime: Lifetime | None = None
    fields: dict[str, FieldRule] = Field(default_factory=dict)

    @property
    def clocks(self) -> tuple[str, ...]:
        """The columns that count a loan's periods. Screening leaves them as plain numbers."""
        return (self.lifetime.age, self.lifetime.remaining) if self.lifetime else ()

    @property
    def model_to_fit(self) -> ModelSpec:
        """A served linear SVM is the stress SVM, so it is scaled like one."""
        svm = {"scale": self.stress.scale} | self.model.settings.get("linear_svm", {})
        return self.model.replace(settings=self.model.settings | {"linear_svm": svm})

    @classmethod
    def load(cls, path: Path) -> "Recipe":
        """A recipe's data file is found from the recipe's own folder."""
        if is_systemic(document := read_toml(path)):
            raise InputError(f"{path} is a systemic recipe. Run it with `solvent systemic run`.")
        recipe = parse(cls, document, str(path))
        data = recipe.data
        # Format 1 stored `horizon = 1` where none was given, so there it answers no question.
        if data.horizon == 1 and _stored_in_format_1(document["data"]):
            data = data.replace(horizon=None)
        if data.file:
            data = data.replace(file=(path.parent / data.file.expanduser()).resolve())
        return recipe.replace(data=data)

    def updated(self, changes: dict[str, Any]) -> "Recipe":
        """This recipe with some keys of its sections changed."""
        document = self.model_dump()
        document["data"]["database"] = self.data.database
        for key, change in changes.items():
            document[key] = (document[key] or {}) | change if isinstance(change, dict) else change
        return parse(Recipe, document)

    def to_toml(self) -> str:
        document = self.model_dump(exclude_none=True, exclude={"fields"})
        if self.data.file:
            document["data"]["file"] = str(self.data.file)
        rules = {name: rule.model_dump(exclude_defaults=True) for name, rule in self.fields.items()}
        return tomli_w.dumps(document | {"fields": rules})


def _stored_in_format_1(data: dict[str, Any]) -> bool:
    """A stored recipe writes every default out, and `target_is_fixed` is one from format 2 on."""
    written_out = {"target_is_status", "segments", "protected"} <= data.keys()
    return written_out and "target_is_fixed" not in data


def is_systemic(document: dict[str, Any]) -> bool:
    return not document.keys().isdisjoint({"firms", "panels"})

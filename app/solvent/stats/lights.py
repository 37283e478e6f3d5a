"""Traffic lights, which the validation report and monitoring both give."""

from collections.abc import Iterable
from typing import Literal, TypeVar

from pydantic import Field

from solvent.values import Frozen

Light = Literal["grey", "green", "amber", "red"]
LIGHTS: tuple[Light, ...] = ("grey", "green", "amber", "red")
"""Rising in weight. Grey is for what could not be tested."""
AMBER_P, RED_P = 0.01, 0.001
"""Many tests are run on every period, so at 5% each, something would too often be amber."""


def _code_of(topic: str) -> str:
    return topic.lower().replace(" ", "_")


class Finding(Frozen):
    topic: str
    light: Light
    text: str
    # For Python callers. The service's answers give the three above.
    code: str = Field(default_factory=lambda given: _code_of(given["topic"]), exclude=True)
    field: str | None = Field(None, exclude=True)


F = TypeVar("F", bound=Finding)


def gravest_first(findings: Iterable[F]) -> list[F]:
    return sorted(findings, key=lambda finding: -LIGHTS.index(finding.light))


def worst(lights: Iterable[Light]) -> Light:
    return max(lights, key=LIGHTS.index, default="grey")


def untested(topic: str, why: object) -> Finding:
    return Finding(topic=topic, light="grey", text=f"Not evaluable: {why}.")


def light_of(amber: bool, red: bool = False) -> Light:
    return "red" if red else "amber" if amber else "green"

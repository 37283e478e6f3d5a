"""Traffic lights, which the validation report and monitoring both give."""

from collections.abc import Iterable
from typing import Literal

from solvent.values import Frozen

Light = Literal["grey", "green", "amber", "red"]
LIGHTS: tuple[Light, ...] = ("grey", "green", "amber", "red")
"""Rising in weight. Grey is for what could not be tested."""


class Finding(Frozen):
    topic: str
    light: Light
    text: str


def worst(lights: Iterable[Light]) -> Light:
    return max(lights, key=LIGHTS.index, default="grey")


def light_of(amber: bool, red: bool = False) -> Light:
    return "red" if red else "amber" if amber else "green"

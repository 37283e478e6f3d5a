"""A scenario's macro paths, as factors on the odds of each future period."""

from typing import NamedTuple

import numpy as np

from solvent.errors import Fault, InputError, suggestion
from solvent.fields.names import name_key
from solvent.fields.schema import Schema
from solvent.lifetime.plan import MacroScenario
from solvent.scoring.forms.cumulative import LONGEST, Cumulative
from solvent.values import Bools, Floats


class Paths(NamedTuple):
    gaps: Floats
    """From the long-run means: a row per period, and a column per macro field."""
    held: Bools
    """The macro fields that have no path. They start from each loan's own value."""
    holding: Floats
    """For each period, the share of that value's gap that is left."""

    @classmethod
    def calm(cls, form: Cumulative) -> "Paths":
        """Every macro field at its long-run mean."""
        count = len(form.macro)
        return cls(np.zeros((LONGEST, count)), np.zeros(count, bool), np.zeros(LONGEST))

    @classmethod
    def of(
        cls, form: Cumulative, schema: Schema, scenario: MacroScenario, reversion: int | None
    ) -> "Paths":
        """With no path, a field keeps its value for the model's horizon, as `/score` has it."""
        reversion = 2 * form.periods_per_year if reversion is None else reversion
        names = [schema.names[j] for j in form.macro]
        gaps, held, _ = cls.calm(form)
        held[:] = True
        for given, values in scenario.paths.items():
            found = [k for k, name in enumerate(names) if name_key(name) == name_key(given)]
            if not found or not held[found[0]]:
                hint = suggestion(given, names)
                message = "has two paths" if found else f"is no macro field of the model. {hint}"
                raise InputError.of([Fault(f"scenarios.{scenario.name}.paths.{given}", message)])
            k = found[0]
            gaps[:, k], held[k] = (
                _reverting(np.array(values) - form.macro_means[k], reversion),
                False,
            )
        return cls(gaps, held, _reverting(np.ones(min(form.horizon, LONGEST)), reversion))


def _reverting(gaps: Floats, periods: int) -> Floats:
    """Followed by a straight line that is back at 0 after that many periods."""
    back = np.linspace(gaps[-1], 0, periods + 1)[1:]
    return np.concatenate([gaps, back, np.zeros(LONGEST)])[:LONGEST]

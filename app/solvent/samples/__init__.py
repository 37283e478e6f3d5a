"""Seeded, simulated portfolios with a known true PD, for the demo and the tests."""

from collections.abc import Callable

from solvent.samples.bank import bank
from solvent.samples.history import loans
from solvent.samples.mortgage import mortgage
from solvent.samples.portfolio import Simulated
from solvent.samples.sme import sme

SAMPLES: dict[str, Callable[..., Simulated]] = {
    "mortgage": mortgage,
    "sme": sme,
    "bank": bank,
    "loans": loans,
}

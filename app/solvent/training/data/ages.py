"""A person's age, which may count for a borrower but never against one."""

import re
from typing import Literal

import numpy as np

from solvent.fields.schema import Field
from solvent.scoring.target import Entity
from solvent.training.data.names import words
from solvent.training.data.protected_words import FILLERS, PERSONS
from solvent.values import Floats

_AGE = "age|alter|edad|idade|eta|leeftijd|wiek|alder|vek|ika|varsta|возраст"
_BIRTH = re.compile(
    r"birth|\b(dob|yob|born)\b|geburt|naissance|nacimiento|nascimento|nascita|geboorte|рождения"
)
_UNITS = "years?|yrs?|months|days|group|band|bracket|range|class|gruppe|klasse|in|jahren?|anos"
_PERSON = "|".join(PERSONS)
_AGE_WORD = re.compile(f"({_PERSON})?({_AGE})s?({_UNITS})?")
_PLAIN = re.compile(rf"{_AGE_WORD.pattern}|{_UNITS}|{'|'.join(FILLERS)}|\d+|{_PERSON}")
_THING = re.compile(
    "(firm|company|business|bank|loan|mortgage|account|acct|credit|card|trade|line|file|contract"
    "|vehicle|car|property|house|home|building|asset|relationship|address|oldest|newest|youngest"
    "|child|unternehmen|entreprise|empresa|impresa|pret|prestamo|kredit|konto)s?"
)
_LIMITS = {"over", "under", "above", "below", "plus", "to"}
_YOUNGEST_TO_OLDEST = 0.14
"""Adults are from about 16 to 100, in any unit, while the ages of things start near 0."""


def names_an_age(name: str) -> bool:
    """Of anything: a person, a firm or a loan."""
    parts = words(name)
    return any(map(_AGE_WORD.fullmatch, parts)) or bool(_BIRTH.search(" ".join(parts)))


def is_persons_age(field: Field, column: Floats, entity: Entity) -> bool:
    if entity == "economy" or not names_an_age(field.name):
        return False
    parts = words(field.name)
    others = [word for word in parts if not _PLAIN.fullmatch(word) and word not in _LIMITS]
    person = any(re.fullmatch(f"({_PERSON})(({_AGE}).*)?", word) for word in parts)
    thing = any(map(_THING.fullmatch, others))
    if thing and not person and "at" not in parts:
        return False
    if not thing and (person or _BIRTH.search(" ".join(parts))):
        return True
    if entity in ("firm", "bank") and not person:
        return False
    known = column[field.ordinary(column)]
    if field.kind == "category" or len(np.unique(known)) <= 10:  # bands, or a flag
        return not others
    low, high = np.quantile(known, [0.01, 0.99])
    rescaled = low < 0 or high <= 1
    return bool(not others if rescaled else low >= _YOUNGEST_TO_OLDEST * high)


def direction_of_age(field: Field, column: Floats) -> Literal[-1, 1] | None:
    """The direction in which being older never raises the PD, or None if values have no order."""
    known = column[field.ordinary(column)]
    if field.kind == "category" or len(np.unique(known)) <= 2:
        return None
    born = _BIRTH.search(" ".join(words(field.name)))
    counts_days = "days" in words(field.name)
    # A year of birth, or days counted back from today, is higher for the young.
    return 1 if known.max() <= 0 or (born and not counts_days) else -1

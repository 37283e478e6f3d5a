"""Telling that two tables mean the same economy. Nothing is matched by mere likeness."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from countryinfo import all_countries

from solvent.fields.schema import fold

_SHORT = {"rep": "republic", "dem": "democratic", "st": "saint", "sts": "states"}
_FILLERS = {"the", "of", "and", "peoples", "federated", "federal", "fed"}
_USUAL = {
    "Korea": "KOR",
    "Lao PDR": "LAO",
    "Macao": "MAC",
    "Kosovo": "XKX",
    "XKX": "XKX",
    "West Bank and Gaza": "PSE",
}
"""As the IMF, the BIS and the World Bank write them, and the library does not."""
Words = frozenset[str]


def country_code(name: str) -> str | None:
    """The three-letter ISO code of a country's name or code."""
    known = _countries()
    # "Hong Kong SAR, China" and "Venezuela, RB" go by their first part; "Congo, Dem. Rep." may not.
    short = re.sub(r"(?i)( SAR\b.*|, RB| \(US\))$", "", name)
    return known.get(_words(name)) or known.get(_words(short))


def match(names: Sequence[str], economies: Sequence[str]) -> dict[str, int]:
    """The place among `economies` of each name that has one: as it is written, or as a country."""
    places = {fold(economy): k for k, economy in enumerate(economies)}
    found = {name: places[fold(name)] for name in names if fold(name) in places}
    if others := [name for name in names if name not in found]:
        codes = {code: k for k, economy in enumerate(economies) if (code := country_code(economy))}
        found |= {name: codes[code] for name in others if (code := country_code(name)) in codes}
    return found


def _words(name: str) -> Words:
    """Without accents or order, so that "Korea, Rep." is "Republic of Korea"."""
    letters = unicodedata.normalize("NFKD", fold(name))
    plain = "".join(c for c in letters if not unicodedata.combining(c) and c not in "'’")
    words = frozenset(_SHORT.get(word, word) for word in re.findall(r"\w+", plain))
    return words - _FILLERS or words  # AND is Andorra


@cache
def _countries() -> dict[Words, str]:
    """The library's look-up guesses where RapidFuzz is installed, so only its names are used."""
    main: dict[Words, str] = {}
    others: dict[Words, set[str]] = {}
    for country in all_countries():
        info = country.info()
        if not (code := info.get("ISO", {}).get("alpha3")):
            continue
        main |= {_words(name): code for name in (info["name"], code, info["ISO"]["alpha2"])}
        for name in info.get("altSpellings", ()):
            others.setdefault(_words(name), set()).add(code)
    unambiguous = {words: codes.pop() for words, codes in others.items() if len(codes) == 1}
    known = unambiguous | main | {_words(name): code for name, code in _USUAL.items()}
    return {words: code for words, code in known.items() if words}

"""What a column's name says about it."""

import re

_KEYS = ("no", "nr", "num", "number", "key", "ref")
_OWNED = re.compile(
    "(customer|cust|client|loan|account|acct|user|member|firm|company|bank|borrower|applicant"
    f"|application|contract|facility|obligor)(id|{'|'.join(_KEYS)})"
)
_CODES = {"code", "zip", "zipcode", "postcode", "naics", "nace", "sic"}
_PERIODS = {"year", "yr", "fyear", "quarter", "month", "period", "date", "time"}
_PERSONAL = {"sex", "gender", "race", "ethnicity", "religion", "marital", "marriage", "nationality"}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold()) or [""]


def is_id(name: str) -> bool:
    words = _words(name)
    return "id" in (words[0], words[-1]) or bool(_OWNED.fullmatch("".join(words[-2:])))


def is_key(name: str) -> bool:
    """Weaker than `is_id`: a name for an id only if no value repeats."""
    words = _words(name)
    return words[-1] in (*_KEYS, "code", "index") or words[0] == "unnamed"


def is_code(name: str) -> bool:
    """Whether whole numbers under this name are labels, and no magnitudes."""
    return _words(name)[-1] in {"id", *_CODES}


def is_protected(name: str) -> bool:
    """Whether lending law commonly forbids deciding on it. Age is left out: it often may count."""
    return not _PERSONAL.isdisjoint(_words(name))


def is_period(name: str) -> bool:
    return _words(name)[-1] in _PERIODS

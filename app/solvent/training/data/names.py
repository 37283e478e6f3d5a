"""What a column's name says about it."""

import re
import unicodedata

_KEYS = ("no", "nr", "num", "number", "key", "ref")
_OWNED = re.compile(
    "(customer|cust|client|loan|account|acct|user|member|firm|company|bank|borrower|applicant"
    f"|application|contract|facility|obligor)(id|{'|'.join(_KEYS)})"
)
_IDS = {"id", "pk", "uuid", "guid"}
_CODES = {"code", "zip", "zipcode", "postcode", "naics", "nace", "sic"}
_PERIODS = {"year", "yr", "fyear", "quarter", "month", "period", "date", "time"}
_SERIAL = re.compile(r"^(id\w+|appid|acct|account|contract)$|(nr|numm?er|identifier|\bnum(ero)?)\b")


def words(name: str) -> list[str]:
    """In lower case and without accents. Digits are words of their own."""
    spaced = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    plain = "".join(c for c in spaced.casefold() if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", plain) or [""]


def is_id(name: str) -> bool:
    parts = words(name)
    if parts[0] in ("pk", "fk", "sk") and len(parts) > 1:  # a database's mark for a key
        parts = parts[1:]
    ends = {parts[0], parts[-1]}
    return not ends.isdisjoint(_IDS) or bool(_OWNED.fullmatch("".join(parts[-2:])))


def is_key(name: str) -> bool:
    """Weaker than `is_id`: a name for an id only if no value repeats, unlike `days_id_issued`."""
    parts = words(name)
    return parts[-1] in (*_KEYS, "code", "index") or parts[0] == "unnamed" or mentions_id(name)


def hints_at_serial(name: str) -> bool:
    """Weaker still: `Kundennummer` or `num_dossier`, which count only with values like an id's."""
    return bool(_SERIAL.search(" ".join(words(name))))


def mentions_id(name: str) -> bool:
    return is_id(name) or not _IDS.isdisjoint(words(name))


def is_code(name: str) -> bool:
    """Whether whole numbers under this name are labels, and no magnitudes."""
    return words(name)[-1] in {"id", *_CODES}


def is_period(name: str) -> bool:
    return words(name)[-1] in _PERIODS

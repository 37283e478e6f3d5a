"""What a target's heading, or one of its values, says about default."""

import re

from solvent.training.data.names import words

YES_OR_NO = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "ja", "oui", "si", "sí", "sì", "sim"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "nein", "nee", "non", "não", "nao"), False),
}
_BAD = re.compile(
    r"\b(bad|default\w*|fail\w*|bankrupt\w*|insolven\w*|delinquen\w*|distress\w*|crisis|npl|unpaid"
    r"|(charged?|written|write) ?off|chgoff|collections?|foreclos\w*|repossess\w*|arrears"
    r"|ausfall|ausgefallen|schlecht|defaut|mauvais|impago|moroso|malo|incumpl?imi?ento"
    r"|inadimpl\w*|sofferenza)\b"
)
_GOOD = re.compile(
    r"\b(good|(re|pre)?paid|repay|approv\w*|accept\w*|granted|solvent|performing|surviv\w*|alive"
    r"|healthy|creditworth\w*|creditability|gut|getilgt|bon|rembourse|bueno|pagado|pago"
    r"|eligib\w*|settled|success\w*|on ?time|funded|disbursed|genehmigt|bewilligt|\w*gezahlt"
    r"|bezahlt|accorde|approuve|apro[bv]ad[oa]|concedido|pagato|rimborsato|goedgekeurd)\b"
)
_REPAID = re.compile(
    r"(fully |early )?(repaid|pre ?paid|settled|redeemed|matured|paid (off|up|out|in full))"
    r"( early| in full)?|fully paid|prepayment|payoff|getilgt|rembourse|rimborsato|afgelost"
)
_NOT = re.compile(r"\b(no|not|non|never|without|kein|nicht|pas|sans|sin|nao|sem)\b")


def means_default(text: str) -> bool | None:
    """True for `Charged off` or `not_repaid`, False for `no default`, and None for no clue."""
    plain = re.sub(r"\bnon(?=default|performing)", "non ", " ".join(words(text)))
    bad, good = _BAD.search(plain), _GOOD.search(plain)
    if (found := bad or good) is None or (bad and good):
        return None
    # Only the two words before it negate: `default_yes_no` and `bad or not` still mean default.
    negated = _NOT.search(" ".join(plain[: found.start()].split()[-2:]))
    return bool(bad) != bool(negated)


def means_repaid(status: str) -> bool:
    """Whether a status ends a loan. `Paid` alone may be said of one instalment."""
    return bool(_REPAID.fullmatch(" ".join(words(status))))

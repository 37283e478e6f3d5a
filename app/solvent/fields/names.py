"""When two spellings name the same column."""

import re

from solvent.fields.schema import fold

_JOINT = re.compile(r"(?<=[^\W\d_])[ _.-]+(?=[^\W_])|(?<=\d)[ _.-]+(?=[^\W\d_])")


def name_key(name: str) -> str:
    """The same for `Tier 1 Capital` and `tier1_capital`, but not for `x_1_2` and `x_12`."""
    return _JOINT.sub("", fold(name)).replace(" ", "_")

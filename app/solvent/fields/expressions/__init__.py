"""The expression language of filters, derived fields and rules: SQL on the columns of one row.

`parse` gives an `Expression`, which can be stored. `bind` ties expressions to the columns of a
matrix, and gives a `Program` to run on it.
"""

from solvent.fields.expressions.binding import bind, resolve
from solvent.fields.expressions.program import Program
from solvent.fields.syntax import Expression

__all__ = ["Expression", "Program", "bind", "parse", "resolve"]


def parse(text: str) -> Expression:
    # A process that only scores never pays for importing the parser.
    from solvent.fields.expressions.parsing import read

    return read(text)

"""A stop for questions ends with the command that settles them."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def ending_with_the_command() -> Iterator[None]:
    from solvent.errors import OpenQuestionsError
    from solvent.tables.queries import is_database_url, without_password

    try:
        yield
    except OpenQuestionsError as stop:
        given = [without_password(a) if is_database_url(a) else a for a in sys.argv[1:]]
        raise OpenQuestionsError(stop.questions, shlex.join(["solvent", *given])) from None

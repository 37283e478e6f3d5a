"""One stop for all that is unclear about a table."""

from collections.abc import Callable
from typing import TypeVar

from solvent.errors import InputError, OpenQuestionsError, Question
from solvent.training.options import with_options
from solvent.training.recipe import Recipe

T = TypeVar("T")


def asking_once(attempt: Callable[[Recipe], T], recipe: Recipe) -> T:
    """Run `attempt`. If it asks, go on with the likely answers to learn what it would ask next.

    So the answers that the stop suggests have been tried together. The result of such a trial is
    never returned: only a person can confirm them.
    """
    asked: dict[tuple[str, str], Question] = {}
    while True:
        try:
            result = attempt(recipe)
        except OpenQuestionsError as stop:
            new = [q for q in stop.questions if (q.code, q.column) not in asked]
            asked |= {(q.code, q.column): q for q in new}
            answers = OpenQuestionsError(new).answers
            if not answers or None in answers.values():
                break
            recipe = with_options(recipe, answers)
        except InputError as error:
            if not asked:
                raise
            asked["fault", ""] = Question("fault", "", f"With those answers: {error}", {})
            break
        else:
            if not asked:
                return result
            break
    raise OpenQuestionsError(list(asked.values()))

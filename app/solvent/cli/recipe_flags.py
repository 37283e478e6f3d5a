"""The flags that `train`, `compare` and `import` share, which are shorthand for a recipe."""

from typing import Annotated

from typer import Argument, Option

from solvent.cli.flag_groups import flag_group

File = Annotated[str, Argument(help="A data file or folder, a recipe (.toml), or a database URL.")]
Name = Annotated[str | None, Option(help="The name to register the model under.")]
Selectors = Annotated[
    list[str] | None, Option(help="A field selector, or none. Repeat to compare.")
]
Balancings = Annotated[list[str] | None, Option(help="none, weights or smote. Repeat to compare.")]
Benchmark = Annotated[
    str | None, Option(help="A column with the score in use today, for the report to compare with.")
]
Promote = Annotated[bool, Option("--promote", help="Make it the champion at once.")]

_LABELS = {
    "target": Annotated[str | None, Option(help="The column that says who defaulted.")],
    "positive": Annotated[
        list[str] | None, Option(help="A value of the target that is a default.")
    ],
    "negative": Annotated[
        list[str] | None, Option(help="A value of the target that is no default.")
    ],
    "id": Annotated[str | None, Option(help="The column that names the borrower.")],
}
_TRAINING = {
    "query": Annotated[
        str | None, Option(help="With a database's URL, the SQL that gives the table.")
    ],
    "count": Annotated[
        str | None, Option(help="The column that says how many loans a row stands for.")
    ],
    "horizon": Annotated[int | None, Option(help="The number of periods that the PD looks ahead.")],
    "repaid": Annotated[str | None, Option(help="In a history, the column that marks repayment.")],
    "early_end": Annotated[
        str | None, Option(help="In a history, what leaving the data means: repaid or unknown.")
    ],
    "time": Annotated[str | None, Option(help="The column of periods; tests on the latest.")],
    "test_from": Annotated[str | None, Option(help="The first period of the test set.")],
    "ignore": Annotated[list[str] | None, Option(help="A column to leave out.")],
    "keep": Annotated[list[str] | None, Option(help="A column that screening must keep.")],
    "protected": Annotated[
        list[str] | None, Option(help="A column to leave out, and to test for adverse impact.")
    ],
}

takes_labelled_rows = flag_group("given", _LABELS)
takes_training_data = flag_group("given", _LABELS | _TRAINING)

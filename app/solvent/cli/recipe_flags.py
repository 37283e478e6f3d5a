"""The flags that `train` and `compare` share, which are shorthand for a recipe."""

from typing import Annotated

from typer import Argument, Option

File = Annotated[str, Argument(help="A data file or folder, a recipe (.toml), or a database URL.")]
Query = Annotated[str | None, Option(help="With a database's URL, the SQL that gives the table.")]
Target = Annotated[str | None, Option(help="The column that says who defaulted.")]
Positive = Annotated[list[str] | None, Option(help="A value of the target that is a default.")]
Negative = Annotated[list[str] | None, Option(help="A value of the target that is no default.")]
Horizon = Annotated[int | None, Option(help="The number of periods that the PD looks ahead.")]
Count = Annotated[str | None, Option(help="The column that says how many loans a row stands for.")]
Repaid = Annotated[str | None, Option(help="In a history, the column that marks repayment.")]
EarlyEnd = Annotated[
    str | None, Option(help="In a history, what leaving the data means: repaid or unknown.")
]
Id = Annotated[str | None, Option(help="The column that names the borrower.")]
Time = Annotated[str | None, Option(help="The column of periods; tests on the latest.")]
TestFrom = Annotated[str | None, Option(help="The first period of the test set.")]
Ignore = Annotated[list[str] | None, Option(help="A column to leave out.")]
Keep = Annotated[list[str] | None, Option(help="A column that screening must keep.")]
Protected = Annotated[
    list[str] | None, Option(help="A column to leave out, and to test for adverse impact.")
]
Selectors = Annotated[
    list[str] | None, Option(help="A field selector, or none. Repeat to compare.")
]
Balancings = Annotated[list[str] | None, Option(help="none, weights or smote. Repeat to compare.")]
Benchmark = Annotated[
    str | None, Option(help="A column with the score in use today, for the report to compare with.")
]
Monotone = Annotated[
    bool, Option("--monotone", help="Let each number move the PD in one direction only.")
]

"""The flags that `train` and `compare` share, which are shorthand for a recipe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    pass

File = Annotated[Path, Argument(help="A data file, or a recipe (.toml).")]
Target = Annotated[str | None, Option(help="The column that says who defaulted.")]
Positive = Annotated[str | None, Option(help="The target's value for a default.")]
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

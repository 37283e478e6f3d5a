"""A report, for a notebook."""

import html
from dataclasses import dataclass, field
from os import PathLike

from solvent.interface.paths import path_of
from solvent.outputs import write_file


@dataclass(frozen=True)
class Page:
    """A self-contained HTML page. A notebook shows it."""

    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        write_file(path_of(path), self.html.encode())

    def _repr_html_(self) -> str:
        # In a frame, so that its styles leave the notebook alone, and nothing in it can run.
        style = "width: 100%; height: 800px; border: 0; background: white"
        page = html.escape(self.html)
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{page}"></iframe>'

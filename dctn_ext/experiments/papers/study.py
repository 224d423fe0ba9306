"""What a paper is made of, and what its studies are given to work with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dctn_ext.analysis.page import Page
from dctn_ext.data import Dataset
from dctn_ext.experiments.papers.results import Job, Result

__all__ = ["GRIDS", "Absent", "Job", "Paper", "Result", "Run", "Study", "Table"]

GRIDS = ("quick", "reduced", "full")


class Absent(ValueError):
    """The data lacks what a study needs. The study is skipped, with this as the reason."""


class Table(NamedTuple):
    """What a CSV file holds."""

    header: list[str]
    rows: list[list[Any]]


@dataclass
class Run:
    """One study's turn.

    Attributes:
        grid: One of `GRIDS`; the paper says what each means.
        results: Gives the result of each job, in order, and runs only those that the folder lacks. Optionally takes a
            `part` of the study to name in the progress bar, and `long` as `run_jobs` does.
        page: The study's part of the report.
        tables: By the names of their CSV files.
    """

    dataset: Dataset
    grid: str
    seed: int
    results: Callable[..., list[Result]]
    page: Page = field(default_factory=Page)
    tables: dict[str, Table] = field(default_factory=dict)

    def seeds(self, repeats: int) -> list[int]:
        return [(self.seed + repeat) % 2**32 for repeat in range(repeats)]

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str) -> None:
        """Show a table on the page, and have it written as ``<name>.csv``."""
        self.tables[name] = Table(list(header), [list(row) for row in rows])
        self.page.table(*self.tables[name], f"{caption} ({name}.csv)")


class Study(NamedTuple):
    """One of a paper's experiments: `write` runs it, and adds its tables and figures to the report under `title`."""

    name: str
    title: str
    write: Callable[[Run], None]


class Paper(NamedTuple):
    """Studies in the report's order, after what `introduce` says of the protocol and the grid."""

    name: str
    title: str
    studies: Sequence[Study]
    introduce: Callable[[Run], None]

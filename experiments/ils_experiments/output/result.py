"""Everything that a workflow found."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import pandas as pd

from ils_experiments.output.destinations import (
    FIGURE_FILE,
    FOLDER_FILES,
    PathLike,
    claim_folder,
    existing,
    files_in,
    staged,
)
from ils_experiments.output.files import to_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ils_experiments.output.report import Report

T = TypeVar("T")
Tables: TypeAlias = Mapping[str, pd.DataFrame]
logger = logging.getLogger(__name__)


class Lazy(Mapping[str, T]):
    """Values by name. One that is given as a function is worked out when it is first asked for."""

    def __init__(self, parts: Mapping[str, T | Callable[[], T] | None]) -> None:
        self._parts = {name: part for name, part in parts.items() if part is not None}

    def __getitem__(self, name: str) -> T:
        if name not in self._parts:
            raise KeyError(f"This run has no {name!r}. It has: {', '.join(self)}.")
        part = self._parts[name]
        if callable(part):
            self._parts[name] = part = part()
        return part

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __repr__(self) -> str:
        return f"<{', '.join(self)}>"


@dataclass
class Contents:
    """What a workflow hands to `Result.of`.

    A table or file that is None is one that this run does not make. Saving over an earlier run
    removes it, so that it cannot pass for a new result. A file's name may then be a pattern.
    """

    title: str
    record: dict[str, Any]  # from `run_record`
    # By file name without .csv. The first is the main table.
    tables: Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame] | None]
    findings: Callable[[Tables], Sequence[str]]  # a few plain sentences
    evidence: Callable[["Report", Tables], None] | None = None  # writes the rest of the report
    files: Mapping[str, Callable[[Path], object] | None] = field(default_factory=dict)
    private: bool = False  # the tables hold secrets, so only their owner may read the files

    @cached_property
    def made(self) -> Lazy[pd.DataFrame]:
        return Lazy(self.tables)

    @cached_property
    def sentences(self) -> list[str]:
        return list(self.findings(self.made))

    @cached_property
    def report(self) -> "Report":
        from ils_experiments.output.report import Report  # imports Matplotlib

        report = Report(self.title, self.sentences)
        if self.evidence:
            self.evidence(report, self.made)
        else:
            table = next(iter(self.made.values()))
            report.table(table.head(10), "The first rows." if len(table) > 10 else "")
        return report


class Result(pd.DataFrame):
    """A workflow's main table, with its summary, its other tables and its figures.

    Costly parts are computed when they are first asked for. Whatever is derived from a Result,
    such as a slice, a copy or a pickle, is a plain DataFrame.
    """

    _contents: Contents

    @classmethod
    def of(cls, contents: Contents) -> "Result":
        result = cls(next(iter(contents.made.values())).copy(deep=False))
        object.__setattr__(result, "_contents", contents)  # pandas would look for a column
        return result

    @property
    def summary(self) -> str:
        """The findings, as the report opens with them and the terminal prints them."""
        return "\n".join(self._contents.sentences)

    @property
    def tables(self) -> Tables:
        """Each table, under the name of its CSV file without the ending."""
        return self._contents.made

    @property
    def figures(self) -> Mapping[str, "Figure"]:
        """Each of the report's Matplotlib figures, by name."""
        return self._contents.report.figures

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write each table as CSV, each figure as SVG, report.html and run.json."""
        contents = self._contents
        names = [*(f"{name}.csv" for name in contents.tables), *contents.files]
        with claim_folder(folder, names, overwrite):
            earlier = existing(folder, [*names, *FOLDER_FILES])
            with staged(folder) as scratch:
                self._write(scratch)
                written = {folder / name for name in files_in(scratch)}
            for stale in set(earlier) - written:
                stale.unlink()
        logger.info("Wrote the results. Open %s", Path(folder, "report.html"))

    def _write(self, folder: Path) -> None:
        contents = self._contents
        for name, table in self.tables.items():
            to_file(table, folder / f"{name}.csv")
        for name, write in contents.files.items():
            if write:
                (folder / name).parent.mkdir(exist_ok=True)
                write(folder / name)
        for name, svg in contents.report.drawings.items():
            (folder / FIGURE_FILE.format(name)).write_bytes(svg)
        (folder / "report.html").write_text(contents.report.html(contents.record), encoding="utf-8")
        record = json.dumps(contents.record, indent=2)
        (folder / "run.json").write_text(record + "\n", encoding="utf-8")
        if contents.private:
            for file in files_in(folder):
                (folder / file).chmod(0o600)

    def _repr_html_(self) -> str:
        return self._contents.report.fragment()

    def __reduce__(self) -> tuple[Any, ...]:
        return pd.DataFrame, (pd.DataFrame(self),)

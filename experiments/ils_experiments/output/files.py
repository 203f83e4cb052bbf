"""Writing tables and folders of results."""

import json
import logging
import platform
import re
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ils_experiments.output.destinations import PathLike, staged

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

logger = logging.getLogger(__name__)

_LIBRARIES = ("ils-gym", "gymnasium", "numpy", "pandas", "scipy", "stable-baselines3", "torch")
# Spreadsheets run a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*\s*[=+\-@\t\r]")


def defuse(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def restore(cell: str) -> str:
    """The text that `defuse` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def to_file(table: pd.DataFrame, path: Path) -> None:
    safe = table.rename(columns=defuse)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        if formulas := {
            cell: defuse(cell) for cell in safe[name].unique() if defuse(cell) is not cell
        }:
            safe[name] = safe[name].astype(object).replace(formulas)
    # RFC 4180's line ending, with which the writer also quotes a stray carriage return in a cell.
    safe.to_csv(path, index=False, lineterminator="\r\n")


def write_table(table: pd.DataFrame, path: PathLike, private: bool = False) -> None:
    """With `private`, only its owner may read the file."""
    with staged(Path(path).parent) as scratch:
        to_file(table, scratch / Path(path).name)
        if private:
            (scratch / Path(path).name).chmod(0o600)
    logger.info("Wrote %s rows to %s", f"{len(table):,}", path)


def run_record(command: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The versions, seed and settings behind a result, as JSON values."""
    versions = {"python": platform.python_version()} | {
        name: found.version for name in _LIBRARIES for found in distributions(name=name)
    }
    plain = json.loads(json.dumps(dict(settings), default=_plain))
    return {"command": command, "settings": plain, "versions": versions}


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return f"a table of {len(value):,} rows"
    if isinstance(value, type):
        return getattr(value, "name", value.__name__)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write_folder(
    folder: PathLike,
    tables: Mapping[str, pd.DataFrame | None],
    report: "Report",
    record: dict[str, Any],
) -> None:
    """Write `tables` by file name, report.html and run.json.

    A table that is None is one that this run did not make. If the run being overwritten made it,
    it is removed, so that it cannot pass for a new result.
    """
    with staged(folder) as scratch:
        for name, table in tables.items():
            if table is not None:
                to_file(table, scratch / name)
        (scratch / "report.html").write_text(report.html(record), encoding="utf-8")
        (scratch / "run.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    for name in (name for name, table in tables.items() if table is None):
        Path(folder, name).unlink(missing_ok=True)
    logger.info("Wrote the results. Open %s", Path(folder, "report.html"))

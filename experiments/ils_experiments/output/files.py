"""Writing tables, and the record of a run."""

import csv
import json
import logging
import platform
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ils_experiments.output.destinations import PathLike, staged

logger = logging.getLogger(__name__)

_LIBRARIES = ("ils-gym", "gymnasium", "numpy", "pandas", "scipy", "stable-baselines3", "torch")
# Spreadsheets run a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*\s*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_ROWS_AT_ONCE, _THREADS = 100_000, 4


def defuse(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def restore(cell: str) -> str:
    """The text that `defuse` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def to_file(table: pd.DataFrame, path: Path) -> None:
    """Parquet if the name ends in .parquet, and otherwise CSV. Floats read back exactly."""
    if path.suffix.lower() == ".parquet":
        pd.DataFrame(table).to_parquet(path, index=False)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(map(defuse, table.columns))
    # Arrow formats on one core, but lets go of Python's lock while it does.
    parts = [table.iloc[i : i + _ROWS_AT_ONCE] for i in range(0, len(table), _ROWS_AT_ONCE)]
    with path.open("ab") as file, ThreadPoolExecutor(_THREADS) as threads:
        for first in range(0, len(parts), _THREADS):
            file.writelines(threads.map(_csv_lines, parts[first : first + _THREADS]))


def _csv_lines(table: pd.DataFrame) -> Any:
    columns = [_cells(values) for _, values in table.items()]
    texts = (column.dictionary for column in columns if pa.types.is_dictionary(column.type))
    # Arrow quotes either all text or none.
    quoted = any(_NEEDS_QUOTES.search("".join(text.to_pylist())) for text in texts)
    style = {"eol": "\r\n", "quoting_style": "needed" if quoted else "none"}
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=16_384, **style)
    lines = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns, names=list(map(str, table))), lines, options)
    return lines.getvalue()


def _cells(values: "pd.Series[Any]") -> Any:
    """Arrow writes numbers. The rest are written as Python does, each distinct value once.

    That includes floats that are all whole, since Arrow's 1 for 1.0 would read back as an integer.
    """
    kind = values.dtype.kind
    if kind in "iu" or (kind == "f" and _has_fractions(values.to_numpy(float))):
        return pa.array(values)
    codes, distinct = pd.factorize(values)
    texts = pa.array([str(defuse(cell)) for cell in distinct.tolist()], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)


def _has_fractions(numbers: np.ndarray) -> bool:
    return not np.array_equal(numbers, np.rint(numbers))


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
    if hasattr(value, "tolist"):
        return value.tolist()
    # An object's own text may hold its address, which differs from run to run.
    text = str(value)
    return getattr(value, "__name__", type(value).__name__) if " at 0x" in text else text

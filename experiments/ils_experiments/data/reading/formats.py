"""From each kind of file, and from DataFrames, to tables of strings."""

import json
from codecs import BOM_UTF8, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from bs4.dammit import UnicodeDammit

from ils_experiments.data.notation import spell
from ils_experiments.data.reading import limits
from ils_experiments.data.reading.delimited import read_delimited
from ils_experiments.data.reading.tables import (
    TEXT,
    NotATable,
    Table,
    columns_of,
    find_header,
    lacks_header,
    with_header,
)
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError

SUFFIXES: tuple[str, ...] = (".csv", ".tsv", ".txt", ".dat", ".iqdat", ".xlsx", ".xlsm", ".xls")
SUFFIXES += (".json", ".parquet", ".sav", ".zsav")
_XLSX, _XLS = "an xlsx workbook", "an xls workbook"
_KINDS = {b"PK\3\4": _XLSX, b"\xd0\xcf\x11\xe0": _XLS, b"PAR1": "Parquet"}
_KINDS |= {b"$FL2": "SPSS", b"$FL3": "SPSS"}
_FROM_E_PRIME = "Open it in E-DataAid, and export it as tab-delimited text."
_HOW_TO_EXPORT = {
    (".mat",): "In MATLAB, save a table of trials with writetable.",
    (".rdata", ".rda", ".rds"): "In R, save a data frame of trials with write.csv.",
    (".edat", ".edat2", ".edat3", ".emrg", ".emrg2", ".emrg3"): _FROM_E_PRIME,
    (".psydat",): "Give the CSV file that PsychoPy saved beside it.",
    (".dta",): "In Stata, save it with export delimited.",
    (".db", ".sqlite"): "If it is a study of `ils serve`, run `ils export` on it.",
    (".zip", ".gz", ".7z", ".tar"): "Unpack it, and give the file or folder.",
    (".ods", ".numbers", ".xlsb"): "Save it as xlsx or CSV.",
}


def _strings(cells: pd.Series) -> Any:
    if cells.dtype == object:  # it may hold lists
        cells = cells.map(spell, na_action="ignore")
    codes, values = pd.factorize(cells)
    if cells.dtype == np.float64:  # Arrow writes the shortest exact digits, and 7.0 as 7
        texts = pa.array(values).cast(TEXT)
    else:
        texts = pa.array(map(spell, values.tolist()), TEXT)
    return pa.concat_arrays([pa.array([""], TEXT), texts]).take(codes + 1)


def _from_frame(frame: pd.DataFrame, name: str, label: str) -> Table:
    limits.check_table(name, *frame.shape)
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        levels = ["" if level in frame.columns else level or "" for level in frame.index.names]
        frame = frame.reset_index(names=levels, allow_duplicates=True)
    header = [
        " ".join(map(spell, column)) if isinstance(column, tuple) else spell(column)
        for column in frame.columns
    ]
    columns = [_strings(cells) for _, cells in frame.items()]
    lines = np.arange(len(frame)) + 2  # as in the CSV file that the table would make
    return Table(name, label, with_header(header, columns), lines)


def _from_workbook(path: Path, kind: str, chosen: Mapping[str, str]) -> Iterator[Table]:
    from ils_experiments.data.reading.workbooks import read_xls, read_xlsx

    sheets = [s for s in (read_xls if kind == _XLS else read_xlsx)(path) if any(map(any, s.rows))]
    for title, rows, hidden in sheets:
        index = find_header(rows, chosen)[0]
        width = max(map(len, rows))
        header = rows[index] + [""] * (width - len(rows[index]))
        cells = with_header(header, columns_of(rows[index + 1 :], width))
        name = f"{path} [{title}]" if len(sheets) > 1 else str(path)
        if len(sheets) == 1 and lacks_header(header):
            raise NotATable(f"{name} has no header. Add a first row that names each column.")
        yield Table(name, title, cells, np.arange(index + 1, len(rows)) + 1, hidden=hidden)


def _from_json(path: Path, text: str) -> Table:
    advice = "JSON must be a list of trials, each an object of names and values, as jsPsych saves."
    try:
        trials = json.loads(text)
    except (ValueError, RecursionError) as error:
        kind = InputError if text.lstrip().startswith("[") else NotATable  # or damaged trials
        raise kind(f"{path} cannot be read as JSON ({error}). {advice}") from None
    if not isinstance(trials, list) or not all(isinstance(trial, dict) for trial in trials):
        raise NotATable(f"{path} holds something else. {advice}")
    limits.check_table(path, len(trials), len({name for trial in trials for name in trial}))
    return _from_frame(pd.DataFrame(trials, dtype=object), str(path), path.stem)


def _from_text(path: Path, chosen: Mapping[str, str]) -> Table:
    data = path.read_bytes()
    if data in (b"", BOM_UTF8, BOM_UTF16_LE):  # which the library would warn about
        return Table(str(path), path.stem)
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    start = "".join(text[:1000].split())
    if "\0" in text:
        raise InputError(f"{path} is not a CSV, TSV or xlsx table. Save it as CSV (UTF-8) or xlsx.")
    if start.startswith("***HeaderStart***"):
        raise NotATable(f"{path} is an E-Prime log. Find its .edat file. {_FROM_E_PRIME}")
    if start and (path.suffix.lower() == ".json" or start.startswith(("[{", '{"'))):
        return _from_json(path, text)
    return read_delimited(path, text, chosen)


def _from_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)  # a small file can unpack to a great deal
    limits.check_table(path, shape.num_rows, shape.num_columns)
    return pd.read_parquet(path)


def load(
    source: PathLike | pd.DataFrame, chosen: Mapping[str, str], frame_name: str = "table"
) -> list[Table]:
    """Every table in one source. A file's first bytes say what kind it is."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, frame_name, frame_name)]
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    for suffixes, advice in _HOW_TO_EXPORT.items():
        if path.suffix.lower() in suffixes:
            raise InputError(f"{path} is in a format that is not read. {advice}")
    limits.check_size(path, path.stat().st_size, limits.MAX_BYTES, "bytes")
    with path.open("rb") as file:
        kind = _KINDS.get(file.read(4))
    if kind is None:
        return [_from_text(path, chosen)]
    try:
        if kind in (_XLSX, _XLS):
            return list(_from_workbook(path, kind, chosen))
        frame = _from_parquet(path) if kind == "Parquet" else pd.read_spss(path)
        return [_from_frame(frame, str(path), path.stem)]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # these libraries have no one error type for a damaged file
        advice = "Save it again as xlsx or CSV."
        raise InputError(f"{path} cannot be read as {kind} ({error}). {advice}") from error

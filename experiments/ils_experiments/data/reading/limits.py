"""How much the reader takes."""

from ils_gym import InputError

MAX_BYTES = 2_000_000_000  # of a text file
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_PACKING = 100  # times smaller than unpacked
MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 300_000_000
MAX_WORKBOOK_CELLS = 20_000_000
MAX_WORKBOOK_ELEMENTS = 2_000_000  # of XML, in memory at once


def check_size(name: object, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(
            f"{name} is over the limit of {limit:,} {unit}. Split the data, and read it in parts."
        )


def check_table(name: object, rows: int, columns: int) -> None:
    check_size(name, columns, MAX_COLUMNS, "columns")
    check_size(name, rows, MAX_ROWS, "rows")
    check_size(name, rows * columns, MAX_CELLS, "cells")

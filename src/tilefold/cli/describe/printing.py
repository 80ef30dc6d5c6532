"""Print the rows: as a table for people, and as JSON or CSV for programs."""

import csv
import json
import sys
from collections.abc import Sequence

from tilefold.cli.describe.rows import FIELDS, Row
from tilefold.cli.messages import escaped

_STARTS_OF_FORMULAS = "=", "+", "-", "@"
_TEXT_COLUMNS = "name", "dtype", "shape", "marks"
_TABLE_COLUMNS = "name", "dtype", "shape", "nan", "inf", "zeros", "min", "max", "mean", "std", "kurtosis", "marks"


def _shape_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def print_json(rows: Sequence[Row]) -> None:
    print(json.dumps([row.as_dict() for row in rows], indent=2, allow_nan=False))


def _spreadsheet_text(text: str) -> str:
    """An apostrophe tells a spreadsheet that what follows is no formula."""
    printable = escaped(text)
    return "'" + printable if printable.lstrip().startswith(_STARTS_OF_FORMULAS) else printable


def print_csv(rows: Sequence[Row]) -> None:
    writer = csv.DictWriter(sys.stdout, FIELDS, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        texts = {"name": _spreadsheet_text(row.name), "file": _spreadsheet_text(row.file)}
        writer.writerow(row.as_dict() | texts | {"shape": _shape_text(row.shape)})


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _cells_of(row: Row) -> list[str]:
    texts = {"name": escaped(row.name), "shape": _shape_text(row.shape), "marks": ", ".join(row.marks)}
    values = row.as_dict() | texts
    return [_cell(values[column]) for column in _TABLE_COLUMNS]


def print_table(rows: Sequence[Row]) -> None:
    """No line is wrapped or cut, so that each can be searched for."""
    table = [_cells_of(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(_TABLE_COLUMNS, *table, strict=True)]

    def line(cells: Sequence[str]) -> str:
        columns = zip(_TABLE_COLUMNS, cells, widths, strict=True)
        padded = (cell.ljust(width) if name in _TEXT_COLUMNS else cell.rjust(width) for name, cell, width in columns)
        return "  ".join(padded).rstrip()

    print(line(_TABLE_COLUMNS))
    has_several_files = len({row.file for row in rows}) > 1
    last_file = None
    for row, cells in zip(rows, table, strict=True):
        if has_several_files and row.file != last_file:
            print(f"{escaped(row.file)}:")
        last_file = row.file
        print(line(cells))
    print(f"{sum(bool(row.marks) for row in rows)} of {len(rows)} marked")

"""The data frames of pandas, polars and Arrow, whose columns become one array of a common type."""

from collections.abc import Iterator
from typing import Any


def is_data_frame(x: object) -> bool:
    """Recognise those libraries' tables and Dask's, which all have `columns`."""
    return hasattr(type(x), "columns")


def wide_integer_columns(table: Any) -> Iterator[tuple[object, Any]]:
    """Give the name and the values of each column of 64-bit integers."""
    match type(table).__module__.partition(".")[0]:
        case "pyarrow":
            columns = zip(table.column_names, table.columns, strict=True)
            yield from ((name, column) for name, column in columns if "int64" in str(column.type))
        case "polars":
            yield from ((column.name, column) for column in table.iter_columns() if "Int64" in str(column.dtype))
        case _ if hasattr(table, "iloc"):  # pandas, or a subclass from another package
            places = [place for place, dtype in enumerate(table.dtypes) if "int64" in str(dtype).lower()]
            yield from ((table.columns[place], table.iloc[:, place]) for place in places)

"""Load the operators that users declare in Python files."""

import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

from tilefold.acl.declaration import Operator
from tilefold.acl.operators import BUILT_IN


def _run_file(file: Path) -> dict[str, object]:
    if not file.is_file() or file.suffix.lower() != ".py":
        raise ValueError(f"cannot read operators from {file}: it must be an existing .py file")
    folder = str(file.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # so that it can import the modules beside it
    try:
        return runpy.run_path(str(file))
    except SyntaxError as error:
        raise ValueError(f"{error.filename or file}:{error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}:{lines[-1]}" if lines else file
        raise ValueError(f"{place}: {type(error).__name__}: {error}") from None


def _operators_among(values: Iterable[object]) -> Iterator[Operator]:
    for value in values:
        members = value if isinstance(value, list | tuple) else [value]
        yield from (member for member in members if isinstance(member, Operator))


def load_operators(files: Iterable[Path]) -> list[Operator]:
    """Return the built-in operators, and those that the files keep in global variables, alone or in lists."""
    by_name = {operator.name: operator for operator in BUILT_IN}
    for file in files:
        declared = list(_operators_among(_run_file(file).values()))
        if not declared:
            raise ValueError(f"{file} declares no operator; assign a tilefold.acl.Operator to a global variable")
        for operator in declared:
            earlier = by_name.setdefault(operator.name, operator)
            if earlier is not operator:
                clash = "is built in" if earlier in BUILT_IN else "is declared twice"
                raise ValueError(f"{file}: {operator.name} {clash}")
    return list(by_name.values())

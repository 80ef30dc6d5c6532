"""Write the C headers and functions of declared operators."""

from collections.abc import Sequence
from pathlib import Path

from tilefold.acl.declaration import Kind, Operator

_C_TYPES = {
    Kind.INPUT: "const aclTensor *",
    Kind.OUTPUT: "aclTensor *",
    Kind.UPDATED: "const aclTensor *",  # only the data changes, and callers pass descriptors of both kinds
    Kind.INPUT_LIST: "const aclTensorList *",
    Kind.SCALAR: "const aclScalar *",
    Kind.INT_ARRAY: "const aclIntArray *",
    Kind.FLOAT_ARRAY: "const aclFloatArray *",
    Kind.BOOL_ARRAY: "const aclBoolArray *",
    Kind.DATA_TYPE: "aclDataType ",
    Kind.BOOL: "bool ",
    Kind.INT8: "int8_t ",
    Kind.INT32: "int32_t ",
    Kind.INT64: "int64_t ",
    Kind.FLOAT: "float ",
    Kind.DOUBLE: "double ",
    Kind.STRING: "const char *",
}

_HEADER = """\
/* tilefold wrote this file from its operators' declarations. */
#ifndef {guard}
#define {guard}

#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {{
#endif

{prototypes}
#ifdef __cplusplus
}}
#endif

#endif
"""


def _plan_prototype(operator: Operator) -> str:
    own = [f"{_C_TYPES[kind]}{name}" for name, kind in operator.parameters.items()]
    parameters = ",\n    ".join([*own, "uint64_t *workspaceSize", "aclOpExecutor **executor"])
    return f"aclnnStatus {operator.name}GetWorkspaceSize(\n    {parameters})"


def _launch_prototype(operator: Operator) -> str:
    parameters = "void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream"
    return f"aclnnStatus {operator.name}({parameters})"


def write_headers(folder: Path, operators: Sequence[Operator]) -> None:
    folder.mkdir(exist_ok=True)
    prototypes: dict[str, list[str]] = {}
    for operator in operators:
        both_phases = f"{_plan_prototype(operator)};\n{_launch_prototype(operator)};\n"
        prototypes.setdefault(operator.header_name, []).append(both_phases)
    for name, texts in prototypes.items():
        guard = f"TILEFOLD_ACLNNOP_{name.removesuffix('.h').upper()}_H"
        (folder / name).write_text(_HEADER.format(guard=guard, prototypes="\n".join(texts)), "ascii")


def _definitions(operator: Operator) -> str:
    words = [
        f"REAL({name})" if kind in (Kind.FLOAT, Kind.DOUBLE) else f"W({name})"
        for name, kind in operator.parameters.items()
    ]
    return (
        f"{_plan_prototype(operator)} {{ return ACLNN({', '.join(words)}, W(workspaceSize), W(executor)); }}\n"
        f"{_launch_prototype(operator)} {{ return ACLNN(W(workspace), workspaceSize, W(executor), W(stream)); }}\n"
    )


def library_source(operators: Sequence[Operator]) -> str:
    """Return the source of libopapi's operators, each of which passes its arguments on to Python."""
    return '#include "aclnn/aclnn_base.h"\n#include "forward.h"\n' + "".join(map(_definitions, operators))

"""Teach Numba about vectors, records and `@inline` functions."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast, get_type_hints

from llvmlite import ir
from numba import types
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import intrinsic, lower_builtin, lower_getattr_generic, models, register_model

from tilefold.cpu.simd.vector import BUILDER, Vec, full, llvm_type
from tilefold.dtypes import BOOL, I64, DType

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")

OPTIONS = {"error_model": "numpy", "_nrt": False, "boundscheck": False}
_WORD = ir.IntType(64)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: DType, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"vector({lanes} x {element})")


class _RecordType(types.Type):  # type: ignore[misc]
    """The address of a packed record. Reading an attribute loads its word."""

    def __init__(self, record: type) -> None:
        self.fields: dict[str, tuple[int, Any]] = {}
        self.size = 0
        for name, annotation in get_type_hints(record).items():
            field = numba_type(annotation)
            self.fields[name] = self.size, field
            self.size += field.size if isinstance(field, _RecordType) else 8
        super().__init__(f"record({record.__module__}.{record.__name__})")


def numba_type(annotation: type) -> Any:
    if annotation is type(None):
        return types.void
    return types.int64 if annotation in (int, bool) else _RecordType(annotation)


register_model(_VectorType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, llvm_type(kind.element, kind.lanes)))
register_model(_RecordType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, _WORD))


class _RecordAttributes(AttributeTemplate):  # type: ignore[misc]
    key = _RecordType

    def generic_resolve(self, record: _RecordType, name: str) -> Any:
        return record.fields[name][1] if name in record.fields else None


def _lower_field(context: Any, builder: Any, record: _RecordType, address: Any, name: str) -> Any:
    offset, field = record.fields[name]
    at = builder.add(address, _WORD(offset))
    return at if isinstance(field, _RecordType) else builder.load(builder.inttoptr(at, _WORD.as_pointer()))


infer_getattr(_RecordAttributes)
lower_getattr_generic(_RecordType)(_lower_field)


def _from_llvm(kind: Any, value: Any) -> Any:
    if isinstance(kind, _VectorType):
        return Vec(value, kind.element, kind.lanes)
    if isinstance(kind, types.BaseTuple):
        return tuple(_from_llvm(item, BUILDER.get().extract_value(value, i)) for i, item in enumerate(kind))
    return Vec(value, BOOL, 0).as_int() if kind == types.boolean else Vec(value, I64, 0)


def _type_of(result: Any) -> Any:
    if isinstance(result, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in result])
    if isinstance(result, Vec) and result.lanes:
        return _VectorType(result.dtype, result.lanes)
    return types.none if result is None else types.int64


def _to_llvm(context: Any, result: Any) -> Any:
    if isinstance(result, tuple):
        return context.make_tuple(BUILDER.get(), _type_of(result), [_to_llvm(context, item) for item in result])
    if isinstance(result, Vec) and result.lanes:
        return result.value
    return context.get_dummy_value() if result is None else full(result, I64, 0).value


def _placeholder(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return tuple(map(_placeholder, kind))
    dtype, lanes = (kind.element, kind.lanes) if isinstance(kind, _VectorType) else (I64, 0)
    return Vec(ir.Constant(llvm_type(dtype, lanes), ir.Undefined), dtype, lanes)


def inline(function: F) -> F:
    """Let kernels call straight-line vector code.

    `function` runs as plain Python while the kernel compiles, and its vector operations land at the call.
    So its loops unroll and its `if`s cost nothing, and it cannot branch on its arguments.
    """

    @cache
    def result_type(arguments: tuple[Any, ...]) -> Any:
        draft = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "draft")
        BUILDER.set(ir.IRBuilder(draft.append_basic_block()))
        return _type_of(function(*map(_placeholder, arguments)))

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: object) -> Any:
            arguments = tuple(map(types.unliteral, arguments))
            return result_type(arguments)(*arguments)

    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        BUILDER.set(builder)
        return _to_llvm(context, function(*map(_from_llvm, signature.args, values)))

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


def record_at(record: type[R]) -> Callable[[int], R]:
    """A function for kernels that sees the memory at an address as this kind of record."""

    def view(typing_context: Any, address: Any) -> Any:
        return _RecordType(record)(types.int64), lambda context, builder, signature, values: values[0]

    return cast(Callable[[int], R], intrinsic(view))


class _Helper(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
        # Numba would compile the function anew for each constant argument.
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


def helper(function: F) -> F:
    """Compile a function with loops or branches into the kernels that call it."""
    options = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, _Helper(function, targetoptions=OPTIONS | options))

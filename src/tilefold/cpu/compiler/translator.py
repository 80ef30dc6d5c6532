"""Translate a kernel's Python into LLVM instructions.

Kernels are written in a small part of Python: 64-bit integers, tuples, records and vectors; assignment, `if`, `while`,
`for` over a `range` and `return`; `min`, `max`, `abs`, `divmod`, and calls of `@helper` and `@inline` functions.
Anything else is a SyntaxError with its file and line.
"""

import ast
import builtins
import linecache
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial, reduce
from types import FunctionType
from typing import Any, NamedTuple, get_type_hints

from llvmlite import ir

from tilefold.cpu.compiler import integers, values
from tilefold.cpu.compiler.integers import Integer, as_word
from tilefold.cpu.compiler.markers import RecordView
from tilefold.cpu.compiler.values import Record, Refusal, describe
from tilefold.cpu.runtime.sources import source_of
from tilefold.cpu.simd.vector import BUILDER, Vec
from tilefold.dtypes import I64

_SYNTAX = {
    *(ast.Expr, ast.Pass, ast.Assign, ast.AugAssign, ast.If, ast.While, ast.For, ast.Break, ast.Continue, ast.Return),
    *(ast.Constant, ast.Name, ast.Load, ast.Store, ast.Attribute, ast.Tuple, ast.Subscript, ast.Call),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.BoolOp, ast.And, ast.Or, ast.IfExp, *integers.BINARY, *integers.UNARY),
}
_RESULT, _COUNTER = "the result", "the counter of line {}"  # variables that no source can name


class _Path(NamedTuple):
    """One way through the code: the block that it has reached, and the variables assigned on the way."""

    block: ir.Block
    variables: dict[str, object]


class _Loop(NamedTuple):
    breaks: list[_Path]
    continues: list[_Path]


@cache
def _definitions(filename: str) -> dict[int, ast.FunctionDef]:
    """A file's functions, by the line that Python reports for each: that of its first decorator."""
    nodes = ast.walk(ast.parse(source_of(filename) or "".join(linecache.getlines(filename))))
    return {
        min([node.lineno, *(mark.lineno for mark in node.decorator_list)]): node
        for node in nodes
        if isinstance(node, ast.FunctionDef)
    }


def _integer(value: object) -> Integer:
    if isinstance(value, int) or (isinstance(value, Vec) and (value.dtype, value.lanes) == (I64, 0)):
        return value
    raise Refusal(f"an integer is needed here, not {describe(value)}")


class _Translation:
    """Emits one call of one function at the builder's position."""

    def __init__(self, function: FunctionType, callers: tuple[FunctionType, ...] = ()) -> None:
        code = function.__code__
        self._function, self._callers, self._builder = function, (*callers, function), BUILDER.get()
        linecache.lazycache(code.co_filename, function.__globals__)
        definition = _definitions(code.co_filename).get(code.co_firstlineno)
        if definition is None or definition.name != code.co_name:
            raise OSError(f"the source of {code.co_name} is missing from {code.co_filename}, or has changed")
        self.definition = definition
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        self._outside = vars(builtins) | function.__globals__ | dict(zip(code.co_freevars, cells, strict=True))
        self._variables: dict[str, object] = {}
        self._loops: list[_Loop] = []
        self._returns: list[_Path] = []

    @contextmanager
    def at(self, node: ast.stmt) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            filename = self._function.__code__.co_filename
            place = filename, node.lineno, node.col_offset + 1, linecache.getline(filename, node.lineno)
            raise SyntaxError(str(refusal), place) from None

    def run(self, arguments: Sequence[object]) -> object:
        self._check_syntax()
        code = self._function.__code__
        if len(arguments) != code.co_argcount:
            raise Refusal(f"{code.co_name} takes {code.co_argcount} arguments, not {len(arguments)}")
        self._variables = dict(zip(code.co_varnames, arguments, strict=False))
        with self.at(self.definition):
            if self._statements(self.definition.body):
                if self._function.__annotations__.get("return") not in (None, "None"):
                    raise Refusal(f"a path through {code.co_name} ends with no return")
                self._returns.append(_Path(self._builder.block, {_RESULT: None}))
            if not self._join(self._returns):  # an endless loop; whatever the caller adds is never reached
                self._builder.position_at_end(self._builder.append_basic_block())
                return 0
        return self._variables[_RESULT]

    def _check_syntax(self) -> None:
        """Also of code that is never reached."""
        parameters = self.definition.args
        with self.at(self.definition):
            if parameters.vararg or parameters.kwarg or parameters.kwonlyargs or parameters.defaults:
                raise Refusal("a kernel's functions take only plain parameters")
        for node in (node for statement in self.definition.body for node in ast.walk(statement)):
            parts = [node, *(part for part in ast.iter_child_nodes(node) if not hasattr(part, "lineno"))]
            unknown = [type(part).__name__ for part in parts if type(part) not in _SYNTAX]
            if unknown or (isinstance(node, ast.While | ast.For) and node.orelse):
                with self.at(node):  # type: ignore[arg-type]
                    raise Refusal(f"kernels cannot use {unknown[0] if unknown else 'else after a loop'}")

    # Paths

    def _here(self) -> _Path:
        return _Path(self._builder.block, dict(self._variables))

    def _join(self, paths: Sequence[_Path]) -> bool:
        """Go on where the paths meet, with the variables that all of them have. False if there is no path."""
        if not paths:
            return False
        block = self._builder.append_basic_block() if len(paths) > 1 else paths[0].block
        for path in paths if len(paths) > 1 else ():
            self._builder.position_at_end(path.block)
            self._builder.branch(block)
        self._builder.position_at_end(block)
        self._variables = {
            name: values.merged([(path.block, path.variables[name]) for path in paths], name)
            for name in paths[0].variables
            if all(name in path.variables for path in paths)
        }
        return True

    def _fork(self, condition: object) -> tuple[list[_Path], list[_Path]]:
        """The path on which it holds, and the other. A constant leaves only one of them."""
        truth = _integer(condition)
        if isinstance(truth, int):
            return ([self._here()], []) if truth else ([], [self._here()])
        yes, no = self._builder.append_basic_block(), self._builder.append_basic_block()
        self._builder.cbranch((truth != 0).value, yes, no)
        return [_Path(yes, dict(self._variables))], [_Path(no, dict(self._variables))]

    def _choose(self, condition: object, if_so: Callable[[], object], if_not: Callable[[], object]) -> object:
        ends = []
        for start, evaluate in zip(self._fork(condition), (if_so, if_not), strict=True):
            if self._join(start):
                self._variables[_RESULT] = evaluate()
                ends.append(self._here())
        self._join(ends)
        return self._variables.pop(_RESULT)

    def _if(self, test: ast.expr, *branches: list[ast.stmt]) -> bool:
        ends = []
        for start, statements in zip(self._fork(self._value(test)), branches, strict=True):
            if self._join(start) and self._statements(statements):
                ends.append(self._here())
        return self._join(ends)

    def _loop(self, node: ast.While | ast.For, condition: Callable[[], object], begin: Callable[[], None]) -> bool:
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
        changing = [name for name in self._variables if name in names or name == _COUNTER.format(node.lineno)]
        entry, top, loop = self._here(), self._builder.append_basic_block(), _Loop([], [])
        self._builder.branch(top)
        self._builder.position_at_end(top)
        phis = {name: values.phi_like(self._variables[name]) for name in changing}
        self._variables |= phis
        again, done = self._fork(condition())
        self._loops.append(loop)
        if self._join(again):
            begin()
            if self._statements(node.body):
                loop.continues.append(self._here())
        self._loops.pop()
        ways_in = [entry]
        if self._join(loop.continues):
            ways_in.append(self._here())
            self._builder.branch(top)
        for path in ways_in:
            for name, phi in phis.items():
                values.connect(phi, path.variables[name], path.block, name)
        return self._join(done + loop.breaks)

    def _for(self, node: ast.For) -> bool:
        if not isinstance(node.iter, ast.Call) or self._value(node.iter.func) is not range:
            raise Refusal("a kernel's `for` takes only a range")
        given = [_integer(self._value(argument)) for argument in node.iter.args]
        if not 1 <= len(given) <= 3:
            raise Refusal(f"a range takes one to three arguments, not {len(given)}")
        start, stop, step = (0, given[0], 1) if len(given) == 1 else (*given, 1)[:3]
        if not isinstance(step, int) or step == 0:
            raise Refusal("a range's step must be a constant other than 0")
        counter, relation = _COUNTER.format(node.lineno), ast.Lt if step > 0 else ast.Gt
        self._variables[counter] = start

        def begin() -> None:
            number = as_word(_integer(self._variables[counter]))
            self._assign(node.target, number)
            following = self._builder.add(number.value, as_word(step).value, flags=["nsw"])
            self._variables[counter] = Vec(following, I64, 0)

        return self._loop(node, lambda: integers.binary(relation, _integer(self._variables[counter]), stop), begin)

    # Statements

    def _statements(self, nodes: Sequence[ast.stmt]) -> bool:
        """Whether a path gets past them."""
        for node in nodes:
            with self.at(node):
                if not self._statement(node):
                    return False
        return True

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant(str())):
                pass
            case ast.Expr(value):
                self._value(value)
            case ast.Assign(targets, value):
                result = self._value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AugAssign(target, operation, value):
                self._assign(target, self._value(ast.BinOp(target, operation, value)))
            case ast.If(test, body, orelse):
                return self._if(test, body, orelse)
            case ast.While(test):
                return self._loop(node, partial(self._value, test), lambda: None)
            case ast.For():
                return self._for(node)
            case ast.Break():
                self._loops[-1].breaks.append(self._here())
            case ast.Continue():
                self._loops[-1].continues.append(self._here())
            case ast.Return(value):
                result = None if value is None else self._value(value)
                self._returns.append(_Path(self._builder.block, {_RESULT: result}))
            case _:
                raise Refusal(f"kernels cannot use {type(node).__name__}")
        return not isinstance(node, ast.Break | ast.Continue | ast.Return)

    def _assign(self, target: ast.expr, value: object) -> None:
        if isinstance(target, ast.Name):
            self._variables[target.id] = value
        elif isinstance(target, ast.Tuple) and type(value) is tuple and len(value) == len(target.elts):
            for pair in zip(target.elts, value, strict=True):
                self._assign(*pair)
        else:
            raise Refusal(f"cannot assign {describe(value)} to {ast.unparse(target)}")

    # Expressions

    def _value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(int() | None as constant):
                return values.from_python(constant)
            case ast.Name(name):
                return self._look_up(name)
            case ast.Tuple(parts):
                return tuple(map(self._value, parts))
            case ast.Attribute(owner, name) if isinstance(record := self._value(owner), Record):
                return record.field(name)
            case ast.Subscript(owner, position):
                items, index = self._value(owner), self._value(position)
                if type(items) is tuple and isinstance(index, int) and -len(items) <= index < len(items):
                    return items[index]
            case ast.UnaryOp(operation, operand):
                return integers.UNARY[type(operation)](_integer(self._value(operand)))
            case ast.BinOp(left, operation, right):
                return integers.binary(type(operation), _integer(self._value(left)), _integer(self._value(right)))
            case ast.Compare(left, relations, others):
                return self._compare(_integer(self._value(left)), relations, others)
            case ast.BoolOp(operation, [first, *others]):
                known = self._value(first)
                rest = partial(self._value, ast.BoolOp(operation, others) if others[1:] else others[0])
                ways = (rest, lambda: known) if isinstance(operation, ast.And) else (lambda: known, rest)
                return self._choose(known, *ways)
            case ast.IfExp(test, body, orelse):
                return self._choose(self._value(test), partial(self._value, body), partial(self._value, orelse))
            case ast.Call(function, arguments):
                return self._call(self._value(function), [self._value(argument) for argument in arguments])
        raise Refusal(f"kernels cannot evaluate {ast.unparse(node)}")

    def _look_up(self, name: str) -> object:
        if name in self._variables:
            return self._variables[name]
        if name in self._function.__code__.co_varnames or name not in self._outside:
            raise Refusal(f"{name} may be unassigned")
        return values.from_python(self._outside[name])

    def _compare(self, left: Integer, relations: list[ast.cmpop], others: list[ast.expr]) -> object:
        right = _integer(self._value(others[0]))
        holds = integers.binary(type(relations[0]), left, right)
        if len(others) == 1:
            return holds
        return self._choose(holds, partial(self._compare, right, relations[1:], others[1:]), lambda: 0)

    def _call(self, function: Any, arguments: list[object]) -> object:
        if getattr(function, "is_inline", False):
            return values.from_python(function(*map(values.for_inline, arguments)))
        if getattr(function, "is_helper", False) and function not in self._callers:
            return _Translation(function, self._callers).run(arguments)
        if isinstance(function, RecordView) and len(arguments) == 1:
            return Record(function.record, as_word(_integer(arguments[0])))
        if (function is min or function is max) and len(arguments) > 1:
            return reduce(partial(integers.binary, function), map(_integer, arguments))
        if function is abs and len(arguments) == 1:
            return integers.UNARY[abs](_integer(arguments[0]))
        if function is divmod and len(arguments) == 2:
            return tuple(integers.binary(operation, *map(_integer, arguments)) for operation in (ast.FloorDiv, ast.Mod))
        name = getattr(function, "__name__", describe(function))
        raise Refusal(f"kernels cannot call {name} so: it must be @inline, or a @helper that does not call itself")


def translate(function: FunctionType, symbol: str) -> ir.Module:
    """A module with one C function of 64-bit words. A kernel with no result returns 0."""
    code, word, module = function.__code__, ir.IntType(64), ir.Module()
    entry = ir.Function(module, ir.FunctionType(word, [word] * code.co_argcount), symbol)
    entry.attributes.add("nounwind")
    BUILDER.set(ir.IRBuilder(entry.append_basic_block()))
    translation, annotations = _Translation(function), get_type_hints(function)
    with translation.at(translation.definition):
        parameters = zip(code.co_varnames, entry.args, strict=False)
        result = translation.run(
            [values.from_word(Vec(arg, I64, 0), annotations.get(name)) for name, arg in parameters]
        )
        BUILDER.get().ret(as_word(0 if result is None else _integer(result)).value)
    return module

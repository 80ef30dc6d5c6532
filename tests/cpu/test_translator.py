"""The translator from Python to machine code, against Python itself."""

import ast
import itertools
import random
import runpy
import textwrap
from typing import NamedTuple

import numpy as np
import pytest

from tilefold.cpu.compiler.build import optimised
from tilefold.cpu.compiler.markers import helper, inline, record_at
from tilefold.cpu.compiler.translator import translate
from tilefold.cpu.runtime import loader, target
from tilefold.cpu.runtime.pool import call
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.vector import full
from tilefold.dtypes import F32

NUMBERS = [0, 1, -1, 2, 3, -3, 7, 8, -8, 63, 64, 100, 2**31, -(2**40) + 5, 2**63 - 1, -(2**63)]
SYMBOLS = (f"translated_{number}" for number in itertools.count())


def compiled(function):
    symbol = next(SYMBOLS)
    address = loader.link(symbol, target.current().machine().emit_object(optimised(function, symbol)))
    return lambda *words: call(address, *(word % 2**64 if isinstance(word, int) else word for word in words))


def defined(source, path):
    path.write_text(source)
    return runpy.run_path(str(path), {"helper": helper, "inline": inline, "full": full, "F32": F32})["f"]


class Wrapping(ast.NodeTransformer):
    """Python's own arithmetic, with each result cut to 64 bits."""

    def wrap(self, node):
        return ast.Call(ast.Name("wrap", ast.Load()), [self.generic_visit(node)], [])

    visit_BinOp = visit_UnaryOp = visit_Call = wrap

    def visit_For(self, node):
        self.generic_visit(node)
        node.iter = node.iter.args[0]
        return node

    def visit_AugAssign(self, node):
        return ast.Assign(
            [node.target], self.wrap(ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value))
        )


def wrap(value):
    if type(value) is tuple:
        return tuple(map(wrap, value))
    return (value + 2**63) % 2**64 - 2**63 if isinstance(value, int) else value


def in_python(source):
    names = {"helper": helper, "wrap": wrap}
    exec(compile(ast.fix_missing_locations(Wrapping().visit(ast.parse(source))), "wrapping", "exec"), names)
    return names["f"]


class Writer(random.Random):
    """Writes random functions of `a`, `b` and `c`."""

    has_helper = False

    def expression(self, depth=3):
        if depth == 0 or self.random() < 0.15:
            return self.choice("abc") if self.random() < 0.7 else f"({self.choice([*NUMBERS, True])})"
        x, y, z = (self.expression(depth - 1) for _ in range(3))
        relation, other = self.choices(["<", "<=", "==", "!=", ">=", ">"], k=2)
        forms = [
            *(f"{x} {operator} {y}" for operator in ("+", "-", "*", "&", "|", "^", "and", "or", relation)),
            *(f"{x} {operator} ({y} or 5)" for operator in ("//", "%")),
            *(f"{x} {operator} ({y} & 127)" for operator in ("<<", ">>")),
            *(f"{operator}({x})" for operator in ("-", "~", "not ", "abs")),
            *(f"{name}({x}, {y}, {z})" for name in ("min", "max", "g" if self.has_helper else "min")),
            f"{x} {relation} {y} {other} {z}",
            f"{x} and {y} or {z}",
            f"{x} if {y} else {z}",
            f"({x}, {y})[{self.randint(-2, 1)}]",
        ]
        return f"({self.choice(forms)})"

    def block(self, depth, in_loop):
        lines = [line for _ in range(self.randint(1, 3)) for line in self.statement(depth, in_loop)]
        if self.random() < 0.2:
            lines.append(self.choice(["break", "continue"] * in_loop + [f"return {self.expression()}"]))
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop):
        x, y = self.sample("abc", 2)
        value, other = self.expression(), self.expression(2)
        match self.randrange(8 if depth else 4):
            case 0:
                return [f"{x} = {value}"]
            case 1:
                return [f"{x} {self.choice('+-*^')}= {value}"]
            case 2:
                return [f"{x}, ({y}, _) = {value}, ({x}, {other})"]
            case 3:
                return [f"{x}, {y} = divmod({value}, {other} or -3)"]
            case 4:
                return [f"if {value}:", *self.block(depth - 1, in_loop)]
            case 5:
                return [f"if {value}:", *self.block(depth - 1, in_loop), "else:", *self.block(depth - 1, in_loop)]
            case 6:
                arguments = [f"{value} % 7 - 2", f"{other} % 7 - 2", str(self.choice([1, 2, 3, -1, -2]))]
                return [
                    f"for {x} in range({', '.join(arguments[: self.randint(1, 3)])}):",
                    *self.block(depth - 1, True),
                ]
            case 7:
                n = f"n{depth}"
                return [f"{n} = 0", f"while {n} < 4 and {other}:", f"    {n} += 1", *self.block(depth - 1, True)]

    def function(self, name, depth):
        body = self.block(depth, False)
        return "\n".join([f"def {name}(a: int, b: int, c: int) -> int:", *body, "    return a + 3 * b + 5 * c", ""])

    def module(self):
        first = "@helper\n" + self.function("g", 1)
        self.has_helper = True
        return first + self.function("f", 3)


@pytest.mark.parametrize("seed", range(60))
def test_generated_functions(seed, tmp_path):
    writer = Writer(seed)
    source = writer.module()
    ours, pythons = compiled(defined(source, tmp_path / "generated.py")), in_python(source)
    for _ in range(200):
        arguments = [writer.choice(NUMBERS) if writer.random() < 0.6 else writer.randint(-20, 20) for _ in range(3)]
        assert ours(*arguments) == pythons(*arguments), (source, arguments)


@pytest.mark.parametrize("operation", ["a // b", "a % b", "a // 8", "a % 8", "a // -8", "a % 7", "~(a < b)", "a >> 64"])
def test_operators_on_every_pair(operation, tmp_path):
    source = f"def f(a: int, b: int) -> int:\n    return {operation}\n"
    ours, pythons = compiled(defined(source, tmp_path / "operator.py")), in_python(source)
    for a, b in itertools.product(NUMBERS, repeat=2):
        assert ours(a, b) == (0 if b == 0 and operation in ("a // b", "a % b") else pythons(a, b)), (a, b)


class Span(NamedTuple):
    start: int
    stop: int


class Plan(NamedTuple):
    is_backwards: bool
    span: Span
    other: int


def test_records_and_vectors():
    span_at = record_at(Span)
    zeros = inline(lambda: (full(0, F32, 4), 0))
    added = inline(lambda state, address: (state[0] + load(address, F32, 4), state[1] + 1))
    save = inline(store)

    def add_rows(plan: Plan, rows: int) -> int:
        span, state = span_at(plan.other) if plan.is_backwards else plan.span, zeros()
        for row in range(span.start, span.stop):
            state = added(state, rows + 16 * row)
        save(rows, state[0])
        return state[1]

    kernel = compiled(add_rows)
    for flag, chosen in ((False, slice(1, 3)), (True, slice(2, 5))):
        rows, plan = np.arange(20, dtype="f4").reshape(5, 4), Packed(Plan(flag, Span(1, 3), Packed(Span(2, 5))))
        expected = rows[chosen]
        assert kernel(plan, rows) == len(expected) and (rows[0] == expected.sum(0)).all()


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("return a / 2", 1, "Div"),
        ("return a ** 2", 1, "Pow"),
        ("return a in (1, 2)", 1, "In"),
        ("return 1.5", 1, "cannot evaluate 1.5"),
        ("return (b := a)", 1, "NamedExpr"),
        ("if False:\n    raise ValueError\nreturn 1", 2, "Raise"),
        ("return sum([a])", 1, "List"),
        ("return max(a, 1, key=abs)", 1, "keyword"),
        ("print(a)\nreturn 1", 1, "cannot call print"),
        ("return min(a)", 1, "cannot call min"),
        ("return a.real", 1, "cannot evaluate a.real"),
        ("return (1, 2)[a]", 1, "cannot evaluate"),
        ("return missing", 1, "missing may be unassigned"),
        ("if a:\n    b = 1\nreturn b", 3, "b may be unassigned"),
        ("for i in range(a):\n    pass\nreturn i", 3, "i may be unassigned"),
        ("if a:\n    return 1", 0, "no return"),
        ("if a:\n    return\nreturn 1", 0, "None on one path"),
        ("while a:\n    a = a, a\nreturn 1", 1, "a is an integer on one path"),
        ("while a:\n    pass\nelse:\n    pass\nreturn 1", 1, "else after a loop"),
        ("for i in range(0, 9, a):\n    pass\nreturn 1", 1, "constant"),
        ("for i in (1, 2):\n    pass\nreturn 1", 1, "only a range"),
        ("b, c = a, a, a\nreturn 1", 1, "cannot assign"),
        ("return vector() + 1", 1, "not 4 x float32"),
        ("return f(a)", 1, "call itself"),
    ],
)
def test_refusals_name_the_line(body, line, words, tmp_path):
    source = (
        f"vector = inline(lambda: full(0, F32, 4))\n@helper\ndef f(a: int) -> int:\n{textwrap.indent(body, '    ')}"
    )
    with pytest.raises(SyntaxError, match=words) as raised:
        translate(defined(source, tmp_path / "refused.py"), "f")
    assert (raised.value.filename, raised.value.lineno) == (str(tmp_path / "refused.py"), 3 + line)

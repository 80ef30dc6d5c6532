"""Tell the scalar arguments that may be lengths from those that are only data, by how the kernel's source uses them."""

import ast
from collections.abc import Sequence

_TAKES_A_VALUE = {"add", "sub", "mul", "div", "maximum", "minimum", "fill"}


def _value_operand(statement: ast.AST) -> ast.expr | None:
    """Returns the last argument of a statement such as `pl.mul(out, tile, 2 * k)`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr=name), args=[_, *_, value], keywords=[])) if name in _TAKES_A_VALUE:
            return value
    return None


def names_of_data(syntax: Sequence[ast.AST]) -> set[str]:
    """Returns the names that occur only in the values of arithmetic on tiles, and so cannot steer a load or store."""
    operands = filter(None, map(_value_operand, syntax))
    in_operands = {node for operand in operands for node in ast.walk(operand)}
    names = [node for node in syntax if isinstance(node, ast.Name)]
    used_elsewhere = {name.id for name in names if name not in in_operands}
    return {name.id for name in names} - used_elsewhere

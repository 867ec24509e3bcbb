"""The syntax of a source's formulas. They are parsed as Python, and never run as it."""

import ast
from collections.abc import Iterator

_LONGEST = 500  # Characters. It bounds the depth of a formula.
_SYNTAX = (
    "A formula has 'column names' in quotes, numbers, + - * / and brackets, "
    "order_sum(...) and sum_after('column')."
)


def parse(text: str) -> ast.expr:
    """Return a formula's tree, or raise a `ValueError` that says what is allowed."""
    if len(text) > _LONGEST:
        raise ValueError(f"a formula may have at most {_LONGEST} characters.")
    try:
        tree = ast.parse(" ".join(text.splitlines()).strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise ValueError(f'"{text}" cannot be read. {_SYNTAX}') from None
    for term in terms(tree):
        match term:
            case ast.Constant(str() | int() | float()):
                pass
            case ast.Call(ast.Name("sum_after"), [ast.Constant(str())], []):
                pass
            case _:
                raise ValueError(f"{ast.unparse(term)} is not allowed. {_SYNTAX}")
    return tree


def terms(tree: ast.expr) -> Iterator[ast.expr]:
    """Yield what a formula calculates with, from left to right."""
    match tree:
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div(), right):
            yield from terms(left)
            yield from terms(right)
        case ast.UnaryOp(ast.USub(), inner) | ast.Call(ast.Name("order_sum"), [inner], []):
            yield from terms(inner)
        case _:
            yield tree


def sums_orders(tree: ast.expr) -> bool:
    """Whether a formula needs all the lines of an order."""
    return any(isinstance(node, ast.Name) and node.id == "order_sum" for node in ast.walk(tree))

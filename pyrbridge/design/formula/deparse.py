"""Expressions, names and numbers written as R's `deparse` writes them."""

import math
import re

from pyrbridge.design.formula.parser import BINARY, ESCAPES, MAX_NESTING, UNARY, Node
from pyrbridge.errors import LimitError

_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?![0-9]))[\w.]*")
_RESERVED = re.compile(
    r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN"
    r"|NA(_(integer|real|character|complex)_)?"
)
_UNSPACED = ("/", "^", ":", "%%", "%/%")


def _enclose(text: str, mark: str) -> str:
    text = text.replace("\\", "\\\\").replace(mark, "\\" + mark)
    for letter, character in ESCAPES.items():
        text = text.replace(character, "\\" + letter)
    return mark + text + mark


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = _SYNTACTIC.fullmatch(name) and not _RESERVED.fullmatch(name)
    return name if plain else _enclose(name, "`")


def format_number(number: float) -> str:
    """Up to 15 significant digits, in scientific notation only where that is shorter."""
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    mantissa, exponent = f"{number:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{number:.{decimals}f}", f"{mantissa}e{exponent}", key=len)


def deparse(node: Node, depth: int = 0) -> str:
    """The label that R gives an expression."""
    match node.kind:
        case "name":
            return quote(node.value)
        case "number":
            return format_number(node.value)
        case "string":
            return _enclose(node.value, '"')
        case "constant":
            return str(node.value)
    if depth > MAX_NESTING:
        raise LimitError(
            f"An expression in the formula chains more than {MAX_NESTING} operations. "
            "Compute it as a column of the data."
        )
    function = node.value
    parts = [deparse(argument, depth + 1) for argument in node.arguments]
    if function in BINARY and len(parts) == 2:
        return (function if function in _UNSPACED else f" {function} ").join(parts)
    if function in UNARY:
        return function + parts[0]
    named = [f"{k} = {p}" if k else p for k, p in zip(node.keywords, parts, strict=True)]
    return f"{node.prefix}{function.rstrip('(')}({', '.join(named)})"

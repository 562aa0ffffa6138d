"""The language of rules: arithmetic and comparisons, parsed into a tree and never evaluated as Python."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from flipsets import limits
from flipsets.errors import ProblemError, suggest

VIEWS = ("old", "action", "change", "changed")
FUNCTIONS = ("min", "max", "abs")

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[^\W\d]\w*)|`(?P<quoted>[^`]+)`"""
    r"""|(?P<text>"[^"]*"|'[^']*')|(?P<symbol>[<>=!]=|[-+*/(),<>]))"""
)
_HINTS = {
    "=": "write == to compare",
    "%": "write a share as a number, such as 0.5",
    "[": "there are no lists; write a rule with != for each level that is not allowed",
    "&": "write two rules, or a list of conditions under when",
}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARISONS = {ast.LtE: "<=", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">"}


@dataclass(frozen=True)
class Reference:
    """A feature's `final` value, or one of the `VIEWS` of it."""

    view: str
    name: str


@dataclass(frozen=True)
class Call:
    """An arithmetic operator or one of the `FUNCTIONS`. `+` takes any number of arguments."""

    function: str
    arguments: tuple["Expression", ...]


Expression = float | str | Reference | Call


@dataclass(frozen=True)
class Comparison:
    left: Expression
    operator: str
    right: Expression

    def references(self) -> Iterator[Reference]:
        yield from references(self.left)
        yield from references(self.right)


def references(expression: Expression) -> Iterator[Reference]:
    if isinstance(expression, Reference):
        yield expression
    elif isinstance(expression, Call):
        for argument in expression.arguments:
            yield from references(argument)


def varies(expression: Expression) -> bool:
    """Whether the expression depends on the action, and not just on today's values."""
    return any(reference.view != "old" for reference in references(expression))


@lru_cache(maxsize=4096)
def parse_comparison(text: str) -> Comparison:
    """A linear comparison, or a test of a level (which is put on the right)."""
    parser = _Parser(text)
    tree = parser.tree
    if not isinstance(tree, ast.Compare) or type(tree.ops[0]) not in _COMPARISONS:
        raise parser.fault("expected a comparison, such as debt <= 0.5 * old(income)")
    if len(tree.ops) > 1:
        raise parser.fault("one comparison at a time; write two rules")
    left, right = parser.read(tree.left, 0), parser.read(tree.comparators[0], 0)
    operator = _COMPARISONS[type(tree.ops[0])]
    if isinstance(left, str):
        left, right, operator = right, left, operator.translate(str.maketrans("<>", "><"))
    if isinstance(right, str) and not (isinstance(left, Reference) and left.view in ("final", "old")):
        raise parser.fault(f"the level {right!r} can only be compared with a feature or old(feature)")
    return Comparison(left, operator, right)


@lru_cache(maxsize=4096)
def parse_amount(text: str) -> Expression:
    """Arithmetic on today's values."""
    parser = _Parser(text)
    amount = parser.number(parser.tree, 0)
    for reference in references(amount):
        if reference.view != "old":
            raise parser.fault(f"only today's values can be used here; write old({reference.name})")
    return amount


class _Parser:
    """Names, numbers and levels are replaced by placeholders, so Python's grammar sees only the symbols."""

    def __init__(self, text: str) -> None:
        limits.check_limit("the length of a rule", len(text), limits.RULE_LENGTH)
        self.text = text
        self.atoms: dict[str, Expression] = {}
        source, position = [], 0
        while position < len(text.rstrip()):
            if not (token := _TOKEN.match(text, position)):
                found = text[position:].lstrip()[0]
                hint = _HINTS.get(found, "put `backticks` round a name that holds it")
                raise self.fault(f"unexpected {found!r}; {hint}")
            source.append(token["symbol"] or self._placeholder(token))
            position = token.end()
        try:
            self.tree = ast.parse(" ".join(source), mode="eval").body
        except SyntaxError:
            if any(
                atom in (Reference("final", "and"), Reference("final", "or")) for atom in self.atoms.values()
            ):
                raise self.fault('there is no "and" or "or"; write two rules, or use when') from None
            raise self.fault(
                "cannot be read; check the brackets and operators, and put `backticks` round odd names"
            ) from None
        except (RecursionError, MemoryError):
            raise self.fault("too long or too deeply nested (see docs/limits.md)") from None

    def fault(self, message: str) -> ProblemError:
        shown = self.text if len(self.text) <= 120 else self.text[:117] + "..."
        return ProblemError(f"{shown!r}: {message}")

    def _placeholder(self, token: re.Match[str]) -> str:
        atom: Expression
        if token["number"]:
            if math.isinf(atom := float(token["number"])):
                raise self.fault(f"{token['number']} is too large")
        else:
            atom = (
                token["text"][1:-1] if token["text"] else Reference("final", token["name"] or token["quoted"])
            )
        self.atoms[key := f"a{len(self.atoms)}"] = atom
        return key

    def number(self, node: ast.expr, depth: int) -> Expression:
        if isinstance(expression := self.read(node, depth + 1), str):
            raise self.fault(f"the level {expression!r} cannot enter arithmetic")
        return expression

    def read(self, node: ast.expr, depth: int) -> Expression:
        limits.check_limit("the nesting of a rule", depth, limits.RULE_NESTING)
        if isinstance(node, ast.Name):
            return self.atoms[node.id]
        if isinstance(node, ast.UnaryOp):
            return Call(
                "*", (-1.0 if isinstance(node.op, ast.USub) else 1.0, self.number(node.operand, depth))
            )
        if isinstance(node, ast.BinOp):
            return self._arithmetic(node, depth)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            return self._call(
                self.atoms[node.func.id], [self.number(argument, depth) for argument in node.args]
            )
        raise self.fault("expected arithmetic on numbers and features")

    def _arithmetic(self, node: ast.BinOp, depth: int) -> Expression:
        if isinstance(node.op, ast.Add | ast.Sub):
            terms: list[Expression] = []
            rest: ast.expr = node
            while isinstance(rest, ast.BinOp) and isinstance(rest.op, ast.Add | ast.Sub):
                term = self.number(rest.right, depth)
                terms.append(term if isinstance(rest.op, ast.Add) else Call("*", (-1.0, term)))
                rest = rest.left
            return Call("+", (self.number(rest, depth), *reversed(terms)))
        left, right = self.number(node.left, depth), self.number(node.right, depth)
        operator = _ARITHMETIC[type(node.op)]
        if varies(right) and (operator == "/" or varies(left)):
            raise self.fault(
                "not linear; one factor, and any divisor, must be a number or use only old(...); "
                "multiply it out, or declare a ratio"
            )
        if operator == "/" and right == 0:
            raise self.fault("division by zero")
        return Call(operator, (left, right))

    def _call(self, function: Expression, arguments: list[Expression]) -> Expression:
        name = function.name if isinstance(function, Reference) else str(function)
        if name in VIEWS:
            if len(arguments) != 1 or not isinstance(arguments[0], Reference) or arguments[0].view != "final":
                raise self.fault(f"{name}(...) takes the name of one feature")
            return Reference(name, arguments[0].name)
        if name not in FUNCTIONS:
            raise self.fault(f"unknown function {name!r}; {suggest(name, VIEWS + FUNCTIONS)}")
        if len(arguments) != (1 if name == "abs" else 2):
            raise self.fault("abs takes one argument; min and max take two")
        if any(map(varies, arguments)):
            raise self.fault(f"not linear; {name}(...) can only be applied to numbers and old(...)")
        return Call(name, tuple(arguments))

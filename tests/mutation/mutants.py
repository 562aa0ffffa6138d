"""The mutants of a source file: mutmut's operators, and a few that weaken a check.

mutmut's own runner leaves out properties, cached functions and constants, so only its operators are used.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, takewhile
from pathlib import Path

import libcst as cst
from libcst import matchers as m
from libcst.metadata import MetadataWrapper, PositionProvider, WhitespaceInclusivePositionProvider
from mutmut.mutation.mutators import mutation_operators

#: Left out of mutmut's operators: those that put None for a value, and so only crash, and repeats.
_UNUSED = {"assignment", "argument.removal", "lambda", "match", "string.lower", "string.upper"}
_PAIRS = "min max", "fmin fmax", "minimum maximum", "any all", "floor ceil", "bisect_left bisect_right"
_OPPOSITES = {a: b for pair in _PAIRS for a, b in (pair.split(), pair.split()[::-1])}
_ABSOLUTE = m.Call(m.Name("abs") | m.Attribute(attr=m.Name("abs")))
_JOINED = m.BooleanOperation() | m.BinaryOperation(operator=m.BitAnd() | m.BitOr())
#: Types and the text of messages decide nothing. A string with a space in it is taken for a message.
_INERT = (
    m.Annotation()
    | m.Decorator()
    | m.Import()
    | m.ImportFrom()
    | m.Assert()
    | m.FormattedString()
    | m.If(m.Name("TYPE_CHECKING"))
    | m.Subscript(m.Name("Literal"))
    | m.SimpleString(m.MatchRegex(r"(?s).*\s.*"))
    | m.Expr(m.SimpleString() | m.Ellipsis())
)
_TOKEN = re.compile(r"\s*(?:[\w.]+|[<>=!*/+&|-]+|\S)")


@dataclass(frozen=True)
class Mutant:
    """`key` reads `scope: before [[old => new]] after`, so only an edit to that line changes it."""

    key: str
    path: Path
    span: tuple[int, int]  # of the characters that `text` replaces
    text: str
    lines: range  # of the statement that holds it
    function: str | None  # the qualified name of the outermost function whose body holds it
    block: tuple[int, int]  # the characters of the top-level statement that holds it

    def applied_to(self, source, within=None):
        start, end = within or (0, len(source))
        return source[start : self.span[0]] + self.text + source[self.span[1] : end]


def _replacements(node, parent):
    for kind, name, operator in mutation_operators:
        if name not in _UNUSED and isinstance(node, kind):
            yield from operator(node)
    if isinstance(node, cst.Expr | cst.Raise | cst.Continue | cst.Break | cst.AugAssign):
        yield cst.Pass()
    if isinstance(parent, cst.If | cst.CompIf) and node is parent.test:
        yield from (cst.Name("True"), cst.Name("False"))
    if isinstance(parent, cst.MatchCase) and node is parent.pattern:
        yield cst.SimpleString('"never"')
    if isinstance(node, cst.Name) and node.value in _OPPOSITES:
        yield cst.Name(_OPPOSITES[node.value])
    parts = [node.left, node.right] if m.matches(node, _JOINED) else []
    if isinstance(node, cst.Call):
        if m.matches(node, _ABSOLUTE):
            parts = [node.args[0].value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])]
        for option in (each for each in node.args if each.keyword):
            yield node.with_changes(args=[each for each in node.args if each is not option])
    for part in parts:
        yield part.with_changes(lpar=[*node.lpar, *part.lpar], rpar=[*part.rpar, *node.rpar])


def _walk(node, ancestors):
    if m.matches(node, _INERT):
        return
    yield node, ancestors
    if isinstance(node, cst.Raise):
        return
    is_check = m.matches(node, m.Call(m.Name("need")))  # the checker's need(holds, message)
    for child in node.args[:1] if is_check else node.children:
        yield from _walk(child, (*ancestors, node))


def _shared(old, new):
    """How many tokens both start with."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _describe(old, new):
    old, new = (_TOKEN.findall(" ".join(text.split())) for text in (old, new))
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    parts = old[:head], old[head : len(old) - tail], new[head : len(new) - tail], old[len(old) - tail :]
    before, removed, added, after = ("".join(part).strip() for part in parts)
    return f"{before} [[{removed} => {added}]] {after}".strip()


def mutants_of(path, source):
    wrapper = MetadataWrapper(cst.parse_module(source))
    extents, positions = map(wrapper.resolve, (WhitespaceInclusivePositionProvider, PositionProvider))
    starts = [0, 0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    seen = Counter()

    def span(node):
        return tuple(starts[at.line] + at.column for at in (extents[node].start, extents[node].end))

    for node, ancestors in _walk(wrapper.module, ()):
        for replacement in _replacements(node, ancestors[-1] if ancestors else None):
            text, (start, end) = wrapper.module.code_for_node(replacement), span(node)
            before, after = source[:start].rpartition("\n")[2], source[end:].partition("\n")[0]
            after = after.partition("  # ")[0]
            scopes = [each for each in ancestors if isinstance(each, cst.ClassDef | cst.FunctionDef)]
            key = ".".join(each.name.value for each in scopes) or "module"
            key = f"{path.stem}.{key}: {_describe(before + source[start:end] + after, before + text + after)}"
            seen[key] += 1
            where = positions[next(each for each in ancestors[::-1] if isinstance(each, cst.BaseStatement))]
            yield Mutant(
                key if seen[key] == 1 else f"{key} ({seen[key]})",
                path,
                (start, end),
                text,
                range(where.start.line, where.end.line + 1),
                _function(scopes, ancestors),
                span(ancestors[1]),
            )


def _function(scopes, ancestors):
    for depth, scope in enumerate(scopes, 1):
        if isinstance(scope, cst.FunctionDef):
            name = ".".join(each.name.value for each in scopes[:depth])
            return name if scope.body in ancestors else None
    return None

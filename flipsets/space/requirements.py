"""Rules, knock-outs, domains and limits as requirements on nodes."""

from collections.abc import Iterator
from itertools import pairwise

from flipsets.actions import Rule
from flipsets.actions.expressions import Comparison, Reference, parse_comparison
from flipsets.errors import ProblemError
from flipsets.space.nodes import (
    ONE,
    ZERO,
    Apply,
    Clause,
    Node,
    Operation,
    Requirement,
    Row,
    as_ratio,
    constant,
    difference,
    linear,
)
from flipsets.space.values import Values, level_curve
from flipsets.spec import show

_NEGATIONS = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}


def at_least(left: Node, right: Node, strict: bool = False) -> Row:
    """left >= right. A lone ratio is multiplied through by its divisor, which makes the row linear."""
    slack = difference(left, right)
    moving = [(coefficient, atom) for coefficient, atom in slack.terms if atom.support]
    if len(moving) == 1 and (ratio := as_ratio(moving[0][1])):
        known = linear(term for term in slack.terms if not term[1].support)
        slack = linear([(moving[0][0], ratio.left), (known, ratio.right)])
    return Row(slack, strict)


def _compare(left: Node, operator: str, right: Node) -> Clause:
    strict = operator in (">", "<", "!=")
    above, below = at_least(left, right, strict), at_least(right, left, strict)
    clauses: dict[str, Clause] = {
        ">=": ((above,),),
        ">": ((above,),),
        "<=": ((below,),),
        "<": ((below,),),
        "==": ((above, below),),
        "!=": ((above,), (below,)),
    }
    return clauses[operator]


def _sides(values: Values, comparison: Comparison, negate: bool = False) -> tuple[Node, str, Node]:
    left, right = comparison.left, comparison.right
    operator = _NEGATIONS[comparison.operator] if negate else comparison.operator
    if not (isinstance(right, str) and isinstance(left, Reference)):
        return values.expression(left), operator, values.expression(right)
    level, value, feature = values.level(left.name, right), values.view(left), values.actions[left.name]
    if values.column(left.name).levels is None and operator in ("==", "!="):
        return value, operator, constant(level)
    if operator in ("==", "!="):
        is_level = Apply(level_curve({level: 1.0}, 0.0, float("nan")), value)
        return (is_level, ">=", ONE) if operator == "==" else (is_level, "<=", ZERO)
    if feature.type != "ordinal" or right not in (feature.values or ()):
        raise ProblemError(
            f"only the text levels of an ordinal have an order; compare {left.name} with == or !="
        )
    return value, operator, constant(level)


def condition(values: Values, text: str, negate: bool = False) -> Clause:
    return _compare(*_sides(values, parse_comparison(text), negate))


def _no_worse(values: Values, rule: Rule) -> Clause:
    """The alternatives that leave a `require` broken today broken no further."""
    left, operator, right = _sides(values, parse_comparison(rule.require or ""))
    gap = difference(left, right)
    before = values.today(gap)
    mirrored = linear([(-1, before)])
    if operator == "==":
        options: Clause = tuple(
            (at_least(gap, a), at_least(b, gap)) for a, b in ((before, mirrored), (mirrored, before))
        )
    elif operator == "!=":
        options = _compare(before, "==", ZERO)
    else:
        options = _compare(gap, operator[0] + "=", before)
    for text in rule.when:  # the rule was broken today only if it applied today
        left, operator, right = _sides(values, parse_comparison(text))
        applied = _compare(values.today(left), operator, values.today(right))
        options = tuple(rows + guard for rows in options for guard in applied)
    return options


def _encoding(values: Values, rule: Rule) -> Clause:
    members = [values.expression(Reference("final", name)) for name in rule.members]
    total = linear((1, member) for member in members)
    rows = [at_least(a, b) for a, b in pairwise(members)] if rule.thermometer else [at_least(ONE, total)]
    if rule.one_hot:
        rows.append(at_least(total, ONE))
    for name, member in zip(rule.members, members, strict=True):
        feature = values.actions[name]
        binary = feature.type == "boolean" or (
            feature.type == "integer" and (feature.min, feature.max) == (0, 1)
        )
        if feature.can_act and not (binary or set(feature.values or [2]) <= {0, 1}):
            raise ProblemError(f"{name} is part of an encoding, so it needs type = 'boolean'")
        if values.incoming(name).support:
            rows += [at_least(member, ZERO), at_least(ONE, member)]
    return (tuple(rows),)


def _transitions(values: Values, rule: Rule) -> Clause:
    moved = linear((1, values.leaf("changed", name)) for name in rule.members)
    options: list[tuple[Row, ...]] = [(at_least(ZERO, moved),)]
    for move in rule.transitions or ():
        rows: list[Row] = []
        for name, source, target in zip(rule.members, move["from"], move["to"], strict=True):
            for view, level in (("old", source), ("own", target)):
                rows += _compare(values.leaf(view, name), "==", constant(values.level(name, level)))[0]
        options.append(tuple(rows))
    return tuple(options)


def needed_values(values: Values, references: Iterator[Reference]) -> list[str]:
    """The features that must be usable today. A frozen feature's action and change are simply zero."""
    names: list[str] = []
    for reference in references:
        feature = values.actions[reference.name]
        moves = reference.view in ("action", "change")
        if reference.view != "changed" and (not moves or feature.when_missing or feature.ratio):
            names += feature.ratio or [reference.name]
    return list(dict.fromkeys(names))


def _lacks(values: Values, names: list[str]) -> Clause:
    return tuple((at_least(ZERO, values.usable(name)),) for name in names)


def rule_requirement(values: Values, rule: Rule) -> Requirement:
    if rule.require is not None:
        options = condition(values, rule.require)
        options += tuple(rows for text in rule.when for rows in condition(values, text, negate=True))
        if rule.if_broken == "no_worse":
            options += _no_worse(values, rule)
    else:
        options = _transitions(values, rule) if rule.transitions is not None else _encoding(values, rule)
    if rule.if_missing == "skip":
        options += _lacks(values, needed_values(values, rule.references()))
    return Requirement("rule", rule.title, options)


def limit(values: Values, name: str, key: str) -> Node | None:
    """A stated limit on a feature's own move. One that works out negative allows no move that way."""
    amount = getattr(values.actions[name], key)
    if amount is None:
        return None
    return Operation("max", values.amount(amount), ZERO) if isinstance(amount, str) else constant(amount)


def feature_requirements(values: Values, name: str) -> Iterator[Requirement]:
    """What a feature's own entry requires, beyond its bounds and direction."""
    feature, time = values.actions[name], values.actions.time
    frozen = _lacks(values, [name])
    if feature.ratio:
        for part in feature.ratio:
            values.require_number(part)
        positive = at_least(values.final(feature.ratio[1]), ZERO, strict=True)
        yield Requirement("ratio", f"{feature.ratio[1]} stays above 0", ((positive,), *frozen))
    if feature.domain:
        final, old = values.expression(Reference("final", name)), values.view(Reference("old", name))
        low, high = map(constant, feature.domain)
        rows = at_least(final, Operation("min", low, old)), at_least(Operation("max", high, old), final)
        yield Requirement(
            "domain", f"{name} stays from {show(low.value)} to {show(high.value)}", (rows, *frozen)
        )
    if not feature.can_act:
        return
    rise = values.rise(name)
    for key, move in (("max_increase", rise), ("max_decrease", linear([(-1, rise)]))):
        if (most := limit(values, name, key)) is not None:
            yield Requirement("limit", f"{name}.{key}", ((at_least(most, move),), *frozen))
        if time and (pace := limit(values, name, f"{key}_per_period")) is not None:
            allowed = linear([(Operation("otherwise", pace, ZERO), values.leaf("own", time.name))])
            yield Requirement("pace", f"{name}.{key}_per_period", ((at_least(allowed, move),),))


def max_changes(values: Values) -> Iterator[Requirement]:
    """Waiting is not counted."""
    names = [name for name, feature in values.actions.features.items() if feature.can_act]
    if (most := values.actions.max_changes) is not None and most < len(names):
        count = linear((1, values.leaf("changed", name)) for name in names)
        yield Requirement("max_changes", f"max_changes = {most}", ((at_least(constant(most), count),),))

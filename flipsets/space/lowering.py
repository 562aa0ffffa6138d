"""From a problem to its space: variables, and the requirements that an action must meet."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from flipsets.actions.action_set import AMOUNTS
from flipsets.actions.expressions import parse_comparison
from flipsets.actions.rules import amount_references
from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.decision import Cutoff, Robust
from flipsets.errors import ProblemError
from flipsets.models import Additive, Curve, Model, Trees
from flipsets.space import requirements
from flipsets.space.evaluation import Evaluation
from flipsets.space.nodes import ONE, Apply, Constant, Leaf, Node, Operation, Requirement, Row, Score, linear
from flipsets.space.values import ABSOLUTE, Values
from flipsets.space.variables import Variable

if TYPE_CHECKING:
    from flipsets.problem import Problem


@dataclass(frozen=True)
class Need:
    """Values that must be usable today, and known nodes that must be finite, or else the row is invalid."""

    title: str
    columns: tuple[int, ...]
    amounts: tuple[Node, ...] = ()
    unless_frozen: int | None = None  # a limit on a feature that cannot move needs nothing


@dataclass(frozen=True, eq=False)
class Space:
    """What both engines and the replay work on.

    `requirements` start with one row on each model's score, made robust if that was asked. Those of kind
    `limit` repeat each variable's `window` exactly, for the replay; engines can leave them out.
    """

    columns: tuple[Column, ...]
    variables: tuple[Variable, ...]
    requirements: tuple[Requirement, ...]
    #: Today's decision: the plain row on the score, then the knock-out rules.
    decision: tuple[Requirement, ...]
    score: Node
    #: For each model, the nodes of its inputs.
    inputs: tuple[tuple[Node, ...], ...]
    #: Each column's final value.
    finals: tuple[Node, ...]
    needs: tuple[Need, ...]
    #: Whether the cost is the largest of the features' costs, with their sum breaking ties.
    minimises_peak: bool
    #: Each `require` rule without its `if_broken`, to tell whether it is broken today.
    plain_rules: tuple[Requirement, ...]

    def evaluation(self, old: Floats, own: Floats) -> Evaluation:
        """The nodes' values from `old[column]`, after the actions `own[variable]`."""
        moves = {variable.index: new for variable, new in zip(self.variables, own, strict=True)}
        return Evaluation(self.columns, old, moves)


def lower(problem: "Problem") -> Space:
    actions = problem.actions
    values = Values(actions, problem.columns)
    variables = tuple(
        Variable(
            values.index[name],
            values.column(name),
            actions[name],
            problem.costs[name],
            requirements.limit(values, name, "max_decrease"),
            requirements.limit(values, name, "max_increase"),
        )
        for name in actions.actionable
    )
    inputs = tuple(_inputs(values, model) for model in problem.models)
    scores = [_score(model, nodes) for model, nodes in zip(problem.models, inputs, strict=True)]
    plain = _score_requirement(problem, scores[0], problem.cutoff)
    goals = []
    for model, nodes, score, target in zip(problem.models, inputs, scores, problem.targets, strict=True):
        worst = _worst_score(values, model, nodes, problem.robust, target.sign) or score
        is_plain = worst is scores[0] and target == problem.cutoff
        goals.append(plain if is_plain else _score_requirement(problem, worst, target))
    knock_outs = [
        Requirement("knock_out", text, requirements.condition(values, text))
        for text in problem.decision.knock_outs
    ]
    others = [*knock_outs, *_rules(values), *requirements.max_changes(values)]
    others += [each for name in actions.features for each in requirements.feature_requirements(values, name)]
    space = Space(
        columns=problem.columns,
        variables=variables,
        requirements=(*goals, *others),
        decision=(plain, *knock_outs),
        score=scores[0],
        inputs=inputs,
        finals=tuple(values.printed(column.name) for column in problem.columns),
        needs=tuple(_needs(values, problem, others)),
        minimises_peak=problem.cost.type == "max_percentile",
        plain_rules=tuple(
            requirements.rule_requirement(values, rule.model_copy(update={"if_broken": "repair"}))
            for rule in actions.rules
            if rule.require
        ),
    )
    _refuse_infinitesimals(space)
    return space


def _inputs(values: Values, model: Model) -> tuple[Node, ...]:
    read = values.tree_input if isinstance(model.form, Trees) else values.model_input
    return tuple(map(read, model.inputs))


def _score(model: Model, inputs: tuple[Node, ...]) -> Node:
    if isinstance(model.form, Additive):
        return linear([(model.form.intercept, ONE), *((1, node) for node in inputs)])
    return Score(model, inputs)


def _worst_score(
    values: Values, model: Model, inputs: tuple[Node, ...], robust: Robust, sign: int
) -> Node | None:
    """The least favourable score over the box of coefficients and any blurred edges; None if there are neither."""
    blurred = [isinstance(item.transform, Curve) and item.transform.blur for item in model.inputs]
    if not robust.has_box and not any(blurred):
        return None
    worst = tuple(
        values.model_input(replace(item, transform=item.transform.worst_case(sign)))
        if isinstance(item.transform, Curve) and item.transform.blur
        else node
        for item, node in zip(model.inputs, inputs, strict=True)
    )
    sizes = [(radius, values.final(name)) for name, radius in robust.coefficients.items()]
    sizes += [(robust.relative, node) for node in worst]
    penalties = [(-sign * radius, Apply(ABSOLUTE, node)) for radius, node in sizes if radius]
    return linear([(1, _score(model, worst)), (-sign * robust.intercept, ONE), *penalties])


def _score_requirement(problem: "Problem", score: Node, cutoff: Cutoff) -> Requirement:
    slack = linear([(cutoff.sign, score), (-cutoff.sign * cutoff.value, ONE)])
    return Requirement("score", problem.decision.condition, ((Row(slack, cutoff.strict),),))


def _rules(values: Values) -> Iterator[Requirement]:
    for number, rule in enumerate(values.actions.rules, 1):
        try:
            yield requirements.rule_requirement(values, rule)
        except ProblemError as error:
            raise ProblemError(f"rules[{number}]: {error}") from None


def _needs(values: Values, problem: "Problem", lowered: list[Requirement]) -> Iterator[Need]:
    def columns(names: list[str]) -> tuple[int, ...]:
        return tuple(values.index[name] for name in names)

    stated = [
        (f"the knock-out rule {text!r}", parse_comparison(text).references(), False)
        for text in problem.decision.knock_outs
    ]
    stated += [
        (f"the rule {rule.title!r}", rule.references(), rule.if_missing == "skip")
        for rule in values.actions.rules
    ]
    for (title, references, skip), requirement in zip(stated, lowered, strict=False):
        needed = columns(requirements.needed_values(values, references))
        divisions = [
            node for row in requirement.rows for node in row.slack.walk()
            if isinstance(node, Operation) and node.operator == "/" and node.left is ONE and node.reads <= set(needed)
        ]  # fmt: skip
        yield Need(title, () if skip else needed, tuple(dict.fromkeys(divisions)))
    for effect in values.actions.all_effects:
        if isinstance(effect.per_unit, str) and effect.if_missing == "invalid":
            needed = columns(requirements.needed_values(values, amount_references(effect.per_unit)))
            yield Need(
                f"the effect of {effect.source} on {effect.target}", needed, (values.amount(effect.per_unit),)
            )
    for name in values.actions.actionable:
        for key in AMOUNTS:
            if key != "drift" and isinstance(amount := getattr(values.actions[name], key), str):
                needed = columns(requirements.needed_values(values, amount_references(amount)))
                yield Need(f"features.{name}.{key}", needed, (values.amount(amount),), values.index[name])


def _refuse_infinitesimals(space: Space) -> None:
    """Refuse what has no cheapest action over a continuum, or no exact description on it."""
    continuous = {variable.index: variable.name for variable in space.variables if variable.is_continuous}
    seen: set[Node] = set()
    for requirement in space.requirements if continuous else ():
        for row in requirement.rows:
            for coefficient, atom in row.slack.terms:
                is_flag = isinstance(atom, Leaf) and atom.view == "changed"
                rewarded = not isinstance(coefficient, Constant) or coefficient.exact > 0
                for column in atom.support & continuous.keys() if is_flag and rewarded else ():
                    raise ProblemError(
                        f"features.{continuous[column]} needs a step, because the rule "
                        f"{requirement.title!r} can require changed({continuous[column]})"
                    )
            for node in row.slack.walk(seen):
                if isinstance(node, Apply) and node.curve.function:
                    for column in node.support & continuous.keys():
                        raise ProblemError(
                            f"features.{continuous[column]} needs a step, because the model "
                            f"applies {node.curve.function} to it"
                        )

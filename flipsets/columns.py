"""Which columns a problem uses and what each holds. Every name in the problem is checked here."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from flipsets import limits
from flipsets.actions import ActionSet
from flipsets.actions.expressions import Comparison, Reference, parse_comparison
from flipsets.applicants import Column
from flipsets.decision import Decision
from flipsets.errors import ProblemError, suggest
from flipsets.models import Levels, Model
from flipsets.models.names import suggest_feature
from flipsets.spec import show


def find_columns(models: Sequence[Model], actions: ActionSet, decision: Decision) -> tuple[Column, ...]:
    """The model's features first, then those that only the action set or a knock-out rule uses."""
    scored = [name for model in models for name in model.features]
    knock_outs = [r.name for text in decision.knock_outs for r in parse_comparison(text).references()]
    known = dict.fromkeys([*scored, *actions.features, *actions.actionable, *knock_outs])
    mentions = list(actions.references())
    for place, reference in mentions:
        if reference.view != "old" and reference.name not in known:
            raise ProblemError(
                f"{place}: unknown feature {reference.name!r}; {suggest_feature(reference.name, known)} "
                "(put a level in quotes; list any other column under [features], or use its old(...) value)"
            )
    used = {*scored, *knock_outs, *(reference.name for _, reference in mentions)}
    for name in actions.features:
        if name not in used:
            raise ProblemError(
                f"features.{name}: no model, rule or effect uses this feature; {suggest_feature(name, scored)}"
            )
    if actions.time and actions.time.name in scored:
        raise ProblemError(
            f"time: the model has a feature {actions.time.name!r}; set time.name to another name"
        )
    tested = list(_level_tests(actions, decision))
    names = dict.fromkeys([*known, *(reference.name for _, reference in mentions)])
    limits.check_limit("features", len(names), limits.FEATURES)
    return tuple(_column(name, models, actions, tested) for name in names)


def _level_tests(actions: ActionSet, decision: Decision) -> Iterator[tuple[str, str]]:
    """Each (feature, level) that a rule names."""
    texts = [text for rule in actions.rules for text in (*rule.when, rule.require) if text]
    for comparison in map(parse_comparison, (*texts, *decision.knock_outs)):
        match comparison:
            case Comparison(Reference(_, name), _, str(level)):
                yield name, level


def _column(name: str, models: Sequence[Model], actions: ActionSet, tested: list[tuple[str, str]]) -> Column:
    feature, codes = actions[name], actions.special_codes(name)
    transforms = [item.transform for model in models for item in model.inputs if item.feature == name]
    tables = [transform for transform in transforms if isinstance(transform, Levels)]
    named = [level for tested_name, level in tested if tested_name == name]
    in_data = feature.start is None and feature.ratio is None
    if not (tables or feature.has_text_levels or (named and not transforms and feature.values is None)):
        return Column(
            name,
            special=tuple(code for code in codes if not isinstance(code, str)),
            boolean=feature.type == "boolean",
            in_data=in_data,
            start=math.nan if feature.start is None else feature.start,
        )
    if not in_data or (feature.can_act and feature.type not in ("ordinal", "category")):
        raise ProblemError(
            f"features.{name}: this is a column of text levels; use type = 'category' or 'ordinal'"
        )
    if len(tables) < len(transforms) and feature.type != "ordinal":
        raise ProblemError(
            f"features.{name}: the model takes a number here, but the levels are text; "
            "give the model a value for each level"
        )
    levels = _levels(name, actions, tables, named)
    return Column(name, levels, special=tuple(float(levels.index(show(code))) for code in codes))


def _levels(name: str, actions: ActionSet, tables: list[Levels], named: list[str]) -> tuple[str, ...]:
    """Every level of a text column that the problem mentions, with the feature's own list first."""
    feature = actions[name]
    listed = [show(value) for value in feature.values or ()]
    filled = [show(feature.when_missing.to)] if feature.when_missing else []
    modelled = [level for table in tables for level in table.values]
    closed = [table for table in tables if table.other == math.inf]  # they reject any other level
    for level in named if listed and len(closed) == len(tables) else ():
        if level not in (*listed, *modelled):
            raise ProblemError(
                f"a rule tests {name} for the unknown level {level!r}; {suggest(level, listed)}"
            )
    for level, table in product((*listed, *filled), closed):
        if level not in table.values:
            raise ProblemError(
                f"features.{name}: the model has no level {level!r}; {suggest(level, table.values)}"
            )
    effects = [key for effect in actions.effects if effect.source == name for key in effect.table or ()]
    special = [show(code) for code in actions.special_codes(name)]
    return tuple(dict.fromkeys([*listed, *modelled, *named, *filled, *special, *([] if listed else effects)]))

"""A problem in words: everything that the findings take for granted."""

from collections.abc import Iterator

from flipsets.actions import Effect
from flipsets.models import Additive, Trees
from flipsets.report.text import listing, plural
from flipsets.report.wording import Wording, percent
from flipsets.spec import show

_COSTS = {
    "l1": "the weighted sum of the sizes of the changes",
    "l2": "the weighted sum of the squares of the changes",
    "count": "the weighted number of features changed",
    "total_percentile": "the weighted sum of the moves in percentile of the reference population, "
    "where 0.1 is ten percentiles",
    "max_percentile": "the largest weighted move in percentile of the reference population, "
    "where 0.1 is ten percentiles",
    "log_percentile": "the weighted sum of the moves in log percentile of the reference population",
}
_SCALES = {"mad": "median absolute deviation", "range": "range", "std": "standard deviation"}
_RULES = {
    "one_hot": "Exactly one of {} holds",
    "at_most_one": "At most one of {} holds",
    "thermometer": "Of {}, each holds only with those before it",
    "transitions": "{}: only the listed moves, or staying put",
}
_COST_KEYS = ("weight", "weight_increase", "weight_decrease", "fixed_cost", "cost", "scale")
_LIMITS = {
    "max_increase": "up by at most {}",
    "max_decrease": "down by at most {}",
    "max_increase_per_period": "up by at most {} a period",
    "max_decrease_per_period": "down by at most {} a period",
}


def model_kind(words: Wording) -> str:
    model = words.problem.model
    form, features = model.form, plural(len(model.features), "feature")
    if isinstance(form, Trees):
        return f"{plural(len(form.nodes.roots), 'decision tree')} on {features}"
    return f"{'an additive model' if isinstance(form, Additive) else 'a neural network'} on {features}"


def cost_meaning(words: Wording) -> str:
    cost = words.problem.cost
    scale = f", each in units of its feature's {_SCALES[cost.scale]}" if cost.scale in _SCALES else ""
    return f"A plan's cost is {_COSTS[cost.type]}{scale}."


def statements(words: Wording) -> Iterator[tuple[str, str]]:
    """(topic, sentences) for all but the table of actions."""
    problem = words.problem
    actions = problem.actions
    classes = problem.model.classes if words.quantity == "probability" else None
    of = f" The probability is that of the model's class “{classes.labels[1]}”." if classes else ""
    yield (
        "Decision",
        f"Approval needs {words.requirement}.{of} Stated as: {'; '.join(problem.decision.conditions)}",
    )
    yield (
        "Model",
        f"The score comes from {model_kind(words)} ({problem.model.source}). The model and the cut-off are "
        "frozen: if either changes before a person returns, their plan may no longer work.",
    )
    yield "Cost", f"{cost_meaning(words)} Only a person's own actions cost anything."
    if survives := _robustness(words):
        yield "Robustness", f"Every plan must stay approved {'; '.join(survives)}."
    if time := actions.time:
        horizon = words.amount(time.name, time.horizon)
        yield "Time", f"A person may wait up to {horizon}, at a cost of {show(time.cost)} for each."
    if actions.max_changes is not None:
        yield "Size of a plan", f"A plan acts on at most {plural(actions.max_changes, 'feature')}."
    if fixed := [words.label(c.name) for c in problem.columns if c.name not in actions.actionable]:
        yield "Cannot be acted on", f"{', '.join(fixed)}."
    if codes := sorted({show(code) for c in problem.columns for code in actions.special_codes(c.name)}):
        yield "Special codes", f"{listing(codes)}: treated like a missing value, and never advised."
    yield (
        "Reach of a proof",
        "A proof of no recourse holds for the stated actions only. With wider limits, or other features "
        "open to change, the same person may have recourse.",
    )


def _robustness(words: Wording) -> list[str]:
    robust = words.problem.robust
    moves = {
        "the cut-off": robust.threshold,
        "the intercept": robust.intercept,
        **{f"the coefficient of {words.label(name)}": radius for name, radius in robust.coefficients.items()},
    }
    return [
        *(f"if {what} moves by {show(amount)}" for what, amount in moves.items() if amount),
        *([f"if every term moves by {percent(robust.relative)}"] if robust.relative else []),
        *([f"under {plural(len(robust.models), 'other model')}"] if robust.models else []),
    ]


def action_lines(words: Wording) -> Iterator[tuple[str, str, str, str]]:
    """(feature, values, limits, cost) for each feature that can be acted on."""
    for variable in words.problem.space.variables:
        name, feature = variable.name, variable.feature
        if name not in words.problem.actions.features:  # waiting has a statement of its own
            continue
        if feature.values is not None:
            values = ", ".join(words.value(name, value) for value in feature.values)
        elif feature.type == "boolean":
            values = "no or yes"
        else:
            step = "continuous" if feature.is_continuous else f"in steps of {show(feature.step or 1.0)}"
            values = f"{' to '.join(words.amount(name, end) for end in variable.bounds)}, {step}"
        limits = ["any direction" if feature.direction == "any" else f"{feature.direction} only"]
        for key, phrase in _LIMITS.items():
            if (limit := getattr(feature, key)) is not None:
                limits.append(phrase.format(limit if isinstance(limit, str) else words.amount(name, limit)))
        if feature.when_missing:
            limits.append(f"if missing, may become {words.value(name, feature.when_missing.to)}")
        given = feature.model_dump(include=set(_COST_KEYS), exclude_defaults=True)
        cost = [f"{key.replace('_', ' ')} {show(value)}" for key, value in given.items()]
        cost += [] if feature.costs is None else ["its own table or function"]
        yield words.label(name), values, "; ".join(limits), ", ".join(cost) or "weight 1"


def rule_lines(words: Wording) -> Iterator[str]:
    actions = words.problem.actions
    for rule in actions.rules:
        stated = rule.model_copy(update={"name": None}).title
        if rule.kind in _RULES:
            stated = _RULES[rule.kind].format(listing([words.label(name) for name in rule.members]))
        yield f"{rule.name}: {stated}" if rule.name else stated
    for name, feature in actions.features.items():
        if feature.domain:
            low, high = (words.amount(name, end) for end in feature.domain)
            yield f"{words.label(name)} stays from {low} to {high}"


def effect_lines(words: Wording) -> Iterator[str]:
    def size(effect: Effect) -> str:
        return "by a table or a curve" if effect.per_unit is None else f"by {show(effect.per_unit)} per unit"

    actions = words.problem.actions
    for effect in actions.all_effects:
        yield f"{words.label(effect.source)} moves {words.label(effect.target)} {size(effect)}"
    for name, feature in actions.features.items():
        if feature.ratio:
            times = "" if feature.times == 1 else f"{show(feature.times)} times "
            yield f"{words.label(name)} is {times}{' divided by '.join(map(words.label, feature.ratio))}"
    if actions.effects and actions.interventions == "structural":
        yield "Acting on a feature cuts it off from its causes"

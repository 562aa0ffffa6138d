"""Random small problems that use everything a user can state, and their answers by brute force."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from flipsets import ActionSet, FlipsetsError, Problem
from flipsets.models import UNDEFINED, Additive, Curve, Input, Levels, Model, Network, Trees
from flipsets.models.forms import join_trees
from flipsets.population import Population
from flipsets.space.evaluation import Evaluation
from flipsets.tables import one_applicant

NUMBERS, LEVELS = ("a", "b", "c"), ("low", "mid", "high")
OPERATORS = ("<=", ">=", "<", ">", "==", "!=")
COSTS = ("l1", "l2", "count", "total_percentile", "max_percentile", "log_percentile")


def some(rng, chance, **entries):
    return {key: value for key, value in entries.items() if rng.random() < chance}


def number_feature(rng, timed):
    grid = rng.choice(
        [
            {"type": "integer", "min": rng.randint(-1, 1), "max": rng.randint(2, 4)},
            {"type": "integer", "min": 0, "max": 7, "step": 2},
            {"type": "real", "min": 0.5, "max": 2.6, "step": 0.5},
            {"type": "real", "values": [0, 0.3, 1, 2.5]},
            {"type": "ordinal", "values": [2, 0, 1, 3]},
            {"type": "boolean"},
        ]
    )
    limit = rng.choice([1, 2, "0.5 * old(z)", "old(z) - 1", "min(2, abs(old(z) - 3))"])
    extras = some(rng, 0.25, direction=rng.choice(["increase", "decrease"]), weight=rng.choice([0, 0.5, 3]))
    extras |= some(rng, 0.15, max_increase=limit, max_decrease=limit, domain=[0.5, 3], special=[2, -9])
    extras |= some(rng, 0.15, weight_increase=2, weight_decrease=0.25, fixed_cost=1.5, scale=4, cost="l2")
    extras |= some(rng, 0.15, costs=rng.choice([[[0, 0], [1, 3], [3, 4]], {1: 5, 0: {1: 0.5, 2: 7}}]))
    extras |= some(rng, 0.4, when_missing={"to": 1, "cost": 2})
    extras |= some(rng, 0.3 * timed, max_increase_per_period=1, max_decrease_per_period="0.5 * old(z)")
    if grid["type"] != "ordinal":
        extras |= some(rng, 0.3 * timed, drift=rng.choice([1, -0.5]))
    return grid | extras


def comparison(rng, names):
    if rng.random() < 0.15:
        return rng.choice(['g {} "mid"', '"mid" {} g', "old(g) {} 'low'"]).format(rng.choice(OPERATORS))
    views = ["{}", "{}", "`{}`", "old({})", "action({})", "change({})", "changed({})"]
    a, b = (rng.choice(views).format(rng.choice(names)) for _ in range(2))
    left = rng.choice(["{} + {}", "{} - 2 * {}", "-{} + {} / 2", "{} * max(old(z), 2) - {}", "+{}"]).format(
        a, b
    )
    return f"{left} {rng.choice(OPERATORS)} {rng.choice([0, 1, 2, 1.5, 'old(z)'])}"


def rule(rng, names, features):
    kind, skip = rng.random(), some(rng, 0.6, if_missing="skip")
    if kind < 0.12:
        moves = [
            {"from": [x, y], "to": [rng.randint(0, 2), rng.choice(LEVELS)]} for x in (0, 1) for y in LEVELS
        ]
        return {"features": ["a", "g"], "transitions": moves, **skip}
    if kind < 0.25:
        features["b"] = features["c"] = {"type": "boolean"}
        return {rng.choice(["one_hot", "at_most_one", "thermometer"]): ["b", "c"], **skip}
    when = [comparison(rng, names) for _ in range(rng.choice([0, 0, 1, 2]))]
    return {"require": comparison(rng, names), "when": when, **some(rng, 0.4, if_broken="no_worse"), **skip}


def effect(rng):
    skip = some(rng, 0.5, if_missing="skip")
    source, target = sorted(rng.sample(range(5), 2))
    source, target = (("g", "a", "b", "c", "z")[k] for k in (source, target))
    forms = [{"table": {"mid": 1, "high": -0.5}}] if source == "g" else [
        {"per_unit": rng.choice([1, -0.5, "1 / (1 + old(z))", "old(a)"]), **skip},
        {"curve": [[0, 0], [1, 1.5], [3, 0.5]], "of": rng.choice(["value", "change"])},
        {"table": {1: 2, 2: -1}},
    ]  # fmt: skip
    return {"source": source, "target": target, **rng.choice(forms)}


def model(rng, names, form):
    def points():
        return rng.randint(-6, 6) / 2

    def curve():
        odd = {
            "missing": math.nan if form == "trees" else points(),
            **some(rng, 0.3, codes={-9.0: points(), 2.0: 1.0}),
        }
        steps = Curve(
            (0.5, 2.0), (points(), points(), rng.choice([points(), points(), UNDEFINED])), (0.0,) * 3, **odd
        )
        if form == "trees":
            return rng.choice([steps, *[Curve(missing=math.nan)] * 3])
        line = Curve(offsets=(rng.choice([0.0, 0.5]),), slopes=(points(),), missing=odd["missing"])
        bent = Curve((1.0,), (points(), points()), (points(), points()), **odd)
        curved = Curve(slopes=(points(),), function=rng.choice(["square", "cube", "sqrt", "log1p"]), **odd)
        return rng.choice([line, line, line, steps, bent, curved])

    inputs = [Input(name, curve()) for name in names]
    inputs += [
        Input("g", Levels({level: points() for level in LEVELS}, points(), points())) for _ in range(2)
    ]
    if form == "additive":
        return Model(tuple(inputs), Additive(points()))
    if form == "network":
        shapes = (len(inputs), 3), (3, 2), (2, 1)
        layers = [
            (
                np.array([[points() for _ in range(m)] for _ in range(n)]),
                np.array([points() for _ in range(m)]),
            )
            for n, m in shapes
        ]
        return Model(tuple(inputs), Network(tuple(layers)))
    trees = [
        (
            [*(rng.randrange(len(inputs)) for _ in range(3)), -1, -1, -1, -1],
            [
                *(rng.choice([0, 0.5, 1, 1.5, 2]) for _ in range(3)),
                *(rng.randint(-20, 20) / 10 for _ in range(4)),
            ],
            [1, 3, 5, -1, -1, -1, -1],
            [2, 4, 6, -1, -1, -1, -1],
            [rng.random() < 0.5 for _ in range(7)],
        )
        for _ in range(rng.randint(1, 5))
    ]
    return Model(
        tuple(inputs),
        Trees(join_trees(trees), 0.5, rng.choice([1.0, 3.0]), rng.choice(["float32", "float64"])),
    )


def statement(rng, form):
    timed, names = rng.random() < 0.25, [*NUMBERS, "z"]
    features = {name: number_feature(rng, timed) for name in NUMBERS}
    features["g"] = {"type": rng.choice(["ordinal", "category"]), "values": LEVELS}
    features["g"] |= some(
        rng, 0.3, costs={"high": 4, "low": {"mid": 0.5}}, when_missing={"to": "mid", "cost": 1}
    )
    if rng.random() < 0.25:
        features["r"] = {
            "ratio": rng.sample(names, 2),
            "times": rng.choice([1, 2]),
            **some(rng, 0.3, domain=[0, 2]),
        }
        names.append("r")
    effects = [effect(rng) for _ in range(rng.choice([0, 0, 1, 2]))]
    if rng.random() < 0.1:
        features["lever"] = {"type": "integer", "min": 0, "max": 2, "start": 1, "cost": "l1", "scale": 1}
        effects.append({"source": "lever", "target": "z", "per_unit": 1})
    rules = [rule(rng, names, features) for _ in range(rng.choice([0, 1, 1, 2]))]
    settings = some(rng, 0.25, max_changes=rng.randint(1, 2), special=[-9], interventions="structural")
    time = {"horizon": 2, "cost": 0.5} if timed else None
    robust = some(rng, 0.1, threshold=0.5, models=[model(rng, names, form)])
    if form == "additive":
        robust |= some(rng, 0.1, relative=0.25, intercept=0.5, coefficients={"a": 0.5})
    cost = rng.choice(COSTS)
    ladder = {"values": [0.0, 1.0, 2.0, 4.0], "percentiles": [0.125, 0.25, 0.75, 0.875]}
    statistics = {
        n: ladder
        for n, f in features.items()
        if "percentile" in cost and not f.keys() & {"scale", "cost", "costs"}
    }
    return {
        "model": model(rng, names, form),
        "actions": ActionSet(features, rules=rules, effects=effects, time=time, **settings),
        "approve": ["score >= 0", *(comparison(rng, names) for _ in range(rng.random() < 0.2))],
        "cost": cost,
        "robust": robust,
        "population": Population(statistics),
    }


@dataclass(frozen=True)
class Case:
    """Every action within the features' own limits. `sure` and `possible` differ by rounding errors."""

    problem: Problem
    applicant: dict
    actions: list
    sure: np.ndarray
    possible: np.ndarray
    costs: np.ndarray
    scores: np.ndarray
    allowed: np.ndarray  # by everything but the scores
    slacks: np.ndarray  # the least over the models, in the worst case


def enumerate_actions(problem, applicant):
    """None for an applicant whom the problem cannot use."""
    space, read = problem.space, one_applicant(applicant, problem.columns)
    if read.faults:
        return None
    old = read.values
    today = Evaluation(space.columns, old)
    for need in space.needs:
        lacking = any(not space.columns[j].usable(old[j]).all() for j in need.columns)
        if lacking or not all(np.isfinite(today.value(amount)).all() for amount in need.amounts):
            return None
    if any(np.isinf(today.value(node)).any() for nodes in space.inputs for node in nodes):
        return None
    if not all(today.holds(each)[0].all() for each in space.requirements if each.kind == "ratio"):
        return None
    ladders = [[old[v.index, 0], *v.ladder[v.allows(today, v.ladder)]] for v in space.variables]
    own = np.array(list(product(*ladders))).T
    after = Evaluation(
        space.columns, old, {v.index: row for v, row in zip(space.variables, own, strict=True)}
    )
    sure = possible = allowed = np.ones(own.shape[1], bool)
    for requirement in space.requirements:
        surely, possibly = after.holds(requirement)
        sure, possible = sure & surely, possible & possibly
        allowed = allowed if requirement.kind == "score" else allowed & surely
    moved = (own != old[[v.index for v in space.variables]]) & ~np.isnan(own)
    prices = np.where(
        moved, [v.price(old[v.index], row) for v, row in zip(space.variables, own, strict=True)], 0
    )
    actions = [
        {
            v.name: v.column.decode(x)
            for v, x, move in zip(space.variables, values, moves, strict=True)
            if move
        }
        for values, moves in zip(own.T, moved.T, strict=True)
    ]
    scores = np.broadcast_to(after.value(space.score), sure.shape)
    costs = prices.max(axis=0) if space.minimises_peak else prices.sum(axis=0)
    goals = [each.rows[0].slack for each in space.requirements if each.kind == "score"]
    slacks = np.array([np.broadcast_to(after.value(goal), sure.shape) for goal in goals])
    allowed = allowed & np.isfinite(slacks).all(axis=0)
    return Case(problem, applicant, actions, sure, possible, costs, scores, allowed, slacks.min(axis=0))


def random_case(rng, form):
    """The cut-off is a score that some allowed action has."""
    while True:
        applicant = {name: rng.choice([0.0, 0.0, 1.0, 1.0, 1.0, 2.0, 3.0, None, -9.0]) for name in NUMBERS}
        applicant |= {"z": rng.choice([1.0, 2.0, 4.0]), "g": rng.choice([*LEVELS, *LEVELS, None])}
        try:
            parts = statement(rng, form)
            problem = Problem(**parts)
            ordinals = [(applicant[n], f) for n, f in problem.actions.features.items() if f.type == "ordinal"]
            if any(x not in (None, *f.values) for x, f in ordinals):
                continue
            with np.errstate(all="ignore"):
                if (case := enumerate_actions(problem, applicant)) is None or not case.allowed.any():
                    continue
                sign = rng.choice([1, -1])
                scores = np.sort(sign * case.scores[case.allowed])
                edge = rng.choice(scores[len(scores) // 2 :])
                edge = float(edge) if form == "trees" else round(float(edge), 6)
                parts["approve"][0] = (
                    f"score {'>' if sign > 0 else '<'}{rng.choice(['', '='])} {sign * edge!r}"
                )
                return enumerate_actions(Problem(**parts), applicant)
        except FlipsetsError:
            continue


def either_side(rng, form):
    """One problem with two cut-offs: the hardest that an action meets, and the next, which none does."""
    while True:
        case = random_case(rng, form)
        problem, sign = case.problem, case.problem.cutoff.sign
        with np.errstate(all="ignore"):
            best = problem.cutoff.value + sign * float(case.slacks[case.allowed].max())
            near = best if form == "trees" else round(best, 6)
            gap = 0 if abs(near - best) < 1e-12 and not problem.robust.threshold else 1e-6 * sign
            operator, knock_outs = "><"[sign < 0], problem.decision.knock_outs
            easy, hard = (
                enumerate_actions(problem.replace(approve=[f"score {text}", *knock_outs]), case.applicant)
                for text in (f"{operator}= {near - gap!r}", f"{operator} {near + gap!r}")
            )
        if easy.sure.any() and not hard.possible.any():
            return easy, hard

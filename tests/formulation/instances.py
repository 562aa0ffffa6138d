"""Random small problems on every form of model, and their answers by replaying every action."""

import itertools
import random

import numpy as np
import polars

import flipsets
from flipsets.applicants import Applicants
from flipsets.errors import ProblemError
from flipsets.models import UNDEFINED, Additive, Curve, Input, Model, Network, Trees
from flipsets.models.forms import join_trees
from flipsets.replay import replay
from flipsets.solving.triage import triage
from flipsets.space import Evaluation
from tests.oracle import COSTS

FORMS = ("curves", "trees", "network", "two_models")
NAMES = ("a", "b", "c")


def _edges(rng, count):
    """On the grid and off it, closed on either side."""
    edges = [rng.randint(2, 30) / 10 for _ in range(count)]
    return sorted({float(np.nextafter(edge, -np.inf)) if rng.random() < 0.5 else edge for edge in edges})


def _curve(rng, smooth):
    missing, kind = rng.choice([0.5, -1.0]), rng.random()
    if kind < 0.25:
        return Curve(slopes=(rng.randint(-20, 20) / 10,), missing=missing)
    if kind < 0.4 and smooth:
        return Curve(function=rng.choice(["log", "sqrt", "square"]), missing=missing)
    edges = _edges(rng, 3)
    offsets = [rng.randint(-20, 20) / 10 for _ in range(len(edges) + 1)]
    slopes = [rng.randint(-10, 10) / 10 * (kind < 0.6) for _ in offsets]
    if rng.random() < 0.15:
        offsets[-1] = UNDEFINED
    return Curve(tuple(edges), tuple(offsets), tuple(slopes), missing=missing)


def _tree(rng, inputs, depth=3):
    splits = 2**depth - 1
    reads = [rng.randrange(inputs) for _ in range(splits)] + [-1] * (splits + 1)
    values = [_edges(rng, 1)[0] if read >= 0 else rng.randint(-8, 8) / 4 for read in reads]
    children = np.arange(len(reads)) * 2
    return reads, values, children + 1, children + 2, [rng.random() < 0.5 for _ in reads]


def _model(rng, form, names, smooth):
    if form == "curves":
        return Model(tuple(Input(name, _curve(rng, smooth)) for name in names), Additive())
    if form == "network":
        normal = np.random.default_rng(rng.randrange(2**32)).normal
        sizes = [len(names), 4, 3, 1]
        layers = tuple((normal(size=shape), normal(size=shape[1])) for shape in itertools.pairwise(sizes))
        return Model(
            tuple(Input(name, Curve(offsets=(-1.5,), missing=0.0)) for name in names), Network(layers)
        )
    trees = Trees(join_trees([_tree(rng, len(names)) for _ in range(4)]))
    return Model(tuple(Input(name, Curve(missing=np.nan)) for name in names), trees)


def draw(seed, form, continuous=()):
    """A problem and a denied applicant, or None. The features in `continuous` lose their step."""
    rng = random.Random(f"{form} {seed}")
    features, row, settings = {}, {}, {"effects": [], "rules": []}
    for name in NAMES:
        step = rng.choice([0.2, 0.25, 0.5])
        features[name] = {"type": "real", "min": 0.5, "max": 3, "step": step, "weight": rng.choice([1, 1, 2])}
        features[name] |= rng.choice(
            [{}, {}, {"fixed_cost": 0.5}, {"direction": "increase"}, {"max_decrease": 0.6}]
        )
        row[name] = rng.choice([0.5, 1.0, 1.5, 2.0, 1.37])
        if name in continuous:
            del features[name]["step"]
    for source, target in itertools.combinations(NAMES, 2):
        if rng.random() < 0.3:
            size = rng.choice([{"per_unit": rng.randint(-5, 5) / 10}, {"curve": [[1, 0], [2, 0.5]]}])
            settings["effects"].append({"source": source, "target": target, **size})
    if rng.random() < 0.3 and not continuous:
        settings["interventions"] = "structural"
    names = list(NAMES)
    if rng.random() < 0.4 and form != "network":  # slow, and no different from a ratio in a curve
        features["r"] = {"ratio": rng.sample(NAMES, 2)}
        names.append("r")
        if rng.random() < 0.3:
            settings["rules"].append({"require": "r + a <= 4", "if_missing": "skip"})
    if rng.random() < 0.3:
        settings["rules"].append({"when": "a >= 2", "require": "b + c < 3.5", "if_missing": "skip"})
    if rng.random() < 0.2:
        row[name := rng.choice(NAMES)] = np.nan
        features[name] |= rng.choice([{}, {"when_missing": {"to": 1.1, "cost": 0.3}}])
    smooth = rng.random() < 0.5
    models = [
        _model(rng, each, names, smooth) for each in ([form] if form != "two_models" else ["trees"] * 2)
    ]
    reference = polars.DataFrame({name: [rng.randint(0, 350) / 100 for _ in range(60)] for name in NAMES})
    cost, operator = {"type": rng.choice(COSTS), "reference": reference}, rng.choice([">=", ">", "<="])
    columns = {name: np.array([rng.randint(1, 6) / 2 for _ in range(9)]) for name in names}
    scores = np.sort(np.nan_to_num(models[0].score(columns)))
    threshold = round(float(scores[rng.randint(5, 8) if ">" in operator else rng.randint(0, 3)]), 3)
    try:
        problem = flipsets.Problem(
            models[0],
            flipsets.ActionSet(features, **settings),
            approve=f"score {operator} {threshold}",
            cost=cost,
            robust={"models": models[1:]},
        )
    except ProblemError as error:
        assert continuous and "needs a step" in str(error)
        return None
    values = np.array([[row.get(column.name, np.nan)] for column in problem.columns])
    today = triage(problem, Applicants(problem.columns, values))
    return (problem, today.applicants) if today.denied[0] else None


def ranks(problem, person, own):
    """(cost, total cost, features, size) of each action `own[variable, action]`, and what each acts on."""
    variables = problem.space.variables
    old = person.values[[variable.index for variable in variables]]
    acted = (own != old) & (own == own)
    with np.errstate(all="ignore"):
        costs, sizes = (
            np.where(
                acted, [getattr(v, measure)(*pair) for v, *pair in zip(variables, old, own, strict=True)], 0
            )
            for measure in ("price", "move_size")
        )
    cost = costs.max(axis=0) if problem.space.minimises_peak else costs.sum(axis=0)
    return np.array([cost, costs.sum(axis=0), acted.sum(axis=0), sizes.sum(axis=0)]), acted


def every_action(problem, person):
    today = Evaluation(problem.columns, person.values)
    choices = [
        [person.values[variable.index, 0], *variable.ladder[variable.allows(today, variable.ladder)]]
        for variable in problem.space.variables
    ]
    return np.array(list(itertools.product(*choices))).T.copy()


def approved_actions(problem, person):
    own = every_action(problem, person)
    return own[:, replay(problem, person, np.zeros(own.shape[1], np.int64), own).accepted]

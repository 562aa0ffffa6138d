"""The tree search against brute force, on small random forests."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pytest

from flipsets.compiled import kernel
from flipsets.compiled.references import by_reference
from flipsets.decision import Cutoff
from flipsets.models.forms import Trees, join_trees
from flipsets.search.outcome import FINISHED, FOUND
from flipsets.search.trees import search
from flipsets.search.trees.forest import prepare_forest
from flipsets.search.trees.search import search_forest
from flipsets.search.trees.state import STATUS, Choices


@kernel
def run(forest, menu, limit, maximise, budget, choice):
    return search_forest(by_reference(forest), menu, limit, maximise, budget, choice)


def random_tree(rng, inputs, depth, leaf):
    nodes = []

    def grow(level):
        index = len(nodes)
        nodes.append([-1, leaf(), 0, 0, False])
        if level < depth and rng.random() < 0.9:
            split = [rng.integers(inputs), rng.integers(12) / 2]
            nodes[index] = [*split, grow(level + 1), grow(level + 1), rng.random() < 0.5]
        return index

    grow(0)
    return list(zip(*nodes, strict=True))


def random_form(rng, inputs):
    count, depth = int(rng.integers(1, 30)), rng.integers(1, 6)
    leaf, intercept, divisor, precision = [
        (lambda: float(np.float32(rng.normal())), 0.25, 1, "float32"),
        (lambda: float(rng.integers(2)), 0.0, count, "float64"),
        (lambda: rng.choice([0, 0.1, 0.7, 1]), 0.0, count, "float64"),
    ][rng.integers(3)]
    trees = [random_tree(rng, inputs, depth, leaf) for _ in range(count)]
    return Trees(join_trees(trees), intercept, float(divisor), precision)


@dataclass
class Case:
    ensembles: list
    block: np.ndarray
    slot: np.ndarray
    today: np.ndarray
    starts: np.ndarray
    cost: np.ndarray
    tie: np.ndarray
    values: np.ndarray
    gain: np.ndarray
    need: np.ndarray
    ceiling: float = np.inf

    def all_choices(self):
        return np.array(list(itertools.product(*itertools.starmap(range, itertools.pairwise(self.starts))))).T

    def scores(self, choices):
        inputs = np.repeat(self.today[:, None], choices.shape[1], axis=1)
        for index in np.flatnonzero(self.block >= 0):
            inputs[index] = self.values[self.slot[index], choices[self.block[index]]]
        parts = np.split(inputs, len(self.ensembles))
        return [form(part) for (form, _), part in zip(self.ensembles, parts, strict=True)]

    def allowed(self, choices):
        rows = self.gain[:, choices].sum(axis=1) >= self.need[:, None]
        return rows.all(axis=0) & np.isfinite(self.cost[choices].sum(axis=0))

    def accepted(self, choices):
        accepted = self.allowed(choices) & (self.cost[choices].sum(axis=0) <= self.ceiling)
        for (_, cutoff), score in zip(self.ensembles, self.scores(choices), strict=True):
            slack = cutoff.sign * (score - cutoff.value)
            accepted &= slack > 0 if cutoff.strict else slack >= 0
        return accepted

    def solve(self, best=False, budget=(10**9, 0)):
        offsets = range(0, len(self.block), len(self.block) // len(self.ensembles))
        forest = prepare_forest(self.ensembles, self.block, self.slot, offsets)
        choice = np.full(len(self.starts) - 1, -1)
        menu = Choices(self.today, self.starts, self.cost, self.tie, self.values, self.gain, self.need)
        return run(forest, menu, np.inf if best else self.ceiling, best, np.array(budget), choice), choice[
            :, None
        ]


def random_case(seed):
    """Blocks with no input or several, missing values, forbidden options, side rows and all kinds of tie."""
    rng = np.random.default_rng(seed)
    blocks, inputs, models = rng.integers(1, 7), rng.integers(1, 8), rng.choice([1, 1, 2])
    starts = np.concatenate([[0], np.cumsum(rng.integers(1, 9, blocks))])
    options, stays = starts[-1], starts[:-1]
    values = rng.integers(7, size=(inputs * models, options)).astype(float)
    values[rng.random(values.shape) < rng.choice([0, 0.2])] = np.nan
    cost = [rng.random(options), rng.integers(3, size=options) / 10, np.ones(options)][rng.integers(3)]
    cost[stays] = 0
    cost[rng.random(options) < rng.choice([0, 0.15])] = np.inf
    gain = np.array([np.full(options, -1.0), *rng.integers(-4, 4, (2, options))])
    gain[0, stays] = 0
    case = Case(
        ensembles=[(random_form(rng, inputs), None) for _ in range(models)],
        block=rng.integers(-1, blocks, inputs * models),
        slot=rng.permutation(inputs * models),
        today=rng.choice([np.nan, 1, 3, 5], inputs * models),
        starts=starts,
        cost=cost,
        tie=rng.integers(4, size=options) * rng.choice([0.0, 1.0, 1.0]),
        values=values,
        gain=gain,
        need=np.where(rng.random(3) < 0.25, rng.integers([-3, -4, -4], [0, 5, 5]), -np.inf),
        ceiling=rng.choice([np.inf, np.inf, 2.0, 0.75]),
    )
    ensembles = []
    for (form, _), scores in zip(case.ensembles, case.scores(case.all_choices()), strict=True):
        sign = int(rng.choice([-1, 1]))
        bar = np.quantile(sign * scores, rng.choice([0.6, 0.9, 0.99, 1]), method="nearest")
        ensembles.append((form, Cutoff(sign, sign * float(bar), rng.random() < 0.3)))
    return replace(case, ensembles=ensembles)


def check_cheapest(case):
    choices = case.all_choices()
    choices = choices[:, case.accepted(choices)]
    flags, choice = case.solve()
    assert flags == (FINISHED | FOUND if choices.size else FINISHED)
    if choices.size:
        costs, ties = case.cost[choices].sum(axis=0), case.tie[choices].sum(axis=0)
        assert case.accepted(choice).all()
        assert case.cost[choice].sum() == pytest.approx(costs.min(), rel=1e-12)
        assert case.tie[choice].sum() == ties[costs <= costs.min() * (1 + 1e-12)].min()


def check_best(case):
    choices = case.all_choices()
    choices = choices[:, case.allowed(choices)]
    flags, choice = case.solve(best=True)
    assert flags == (FINISHED | FOUND if choices.size else FINISHED)
    if choices.size:
        form, cutoff = case.ensembles[0]
        assert case.allowed(choice).all()
        best = (cutoff.sign * case.scores(choices)[0]).max()
        assert cutoff.sign * case.scores(choice)[0][0] == pytest.approx(best, abs=2 * form.rounding)


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_agrees_with_brute_force(first):
    for seed in range(first, first + 100):
        print("seed", seed)
        case = random_case(seed)
        check_cheapest(case)
        check_best(case)


@pytest.mark.parametrize("budget", [(0, 0), (10**9, 1)])
def test_claims_nothing_when_stopped(budget):
    case = next(case for case in map(random_case, itertools.count()) if case.solve()[0] & FOUND)
    assert case.solve(budget=budget)[0] == 0


@pytest.mark.parametrize("vote", [1.0, 0.1])
def test_a_plateau_of_losing_ties_is_not_listed(vote):
    """Of 2 ** 30 points, all score the cut-off at best, and a tie is denied."""
    stumps = [([k, -1, -1], [0.5, 0.0, vote], [1, 0, 0], [2, 0, 0], [False] * 3) for k in range(30)]
    stumps += [([k, -1, -1], [0.5, 1.0, 1.0], [1, 0, 0], [2, 0, 0], [False] * 3) for k in range(30)]
    form, moved = Trees(join_trees(stumps), divisor=60.0), np.tile([0.0, 1.0], 30)
    cutoff = Cutoff(1, float(form(np.ones((30, 1)))[0]), strict=True)
    blocks = np.arange(30), np.zeros(30, int), np.zeros(30), np.arange(0, 61, 2)
    case = Case([(form, cutoff)], *blocks, moved, moved, moved[None], np.zeros((0, 60)), np.zeros(0))
    assert case.solve(budget=(10_000, 0))[0] == FINISHED


def test_a_long_search_lowers_its_ceiling_and_comes_back_to_the_incumbent():
    status = np.zeros(1, STATUS).view(np.recarray)[0]
    status.cost, status.limit, status.ceiling, status.boxes = 1.0, np.inf, 1.1, search.PATIENCE + 1
    assert search._plan_pass(status, finished=False)
    assert not search._plan_pass(status, finished=False)
    ceilings = [status.ceiling]
    while search._plan_pass(status, finished=True):
        ceilings.append(status.ceiling)
    assert ceilings == sorted(set(ceilings))
    assert ceilings[0] < 1.0 == ceilings[-1]

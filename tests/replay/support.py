"""Replaying hand-written actions, and two models of one edge."""

import math
from itertools import product

import numpy as np

import flipsets
from flipsets.certificates import Certifier
from flipsets.models import Additive, Curve, Input, Model, Trees
from flipsets.models.forms import join_trees
from flipsets.replay import replay
from flipsets.solving.triage import triage
from flipsets.tables import one_applicant


def run(stated, row, *actions, check=replay):
    people, variables = one_applicant(row, stated.columns), stated.space.variables
    own = [
        [v.column.encode(a[v.name]) if v.name in a else people.values[v.index, 0] for a in actions]
        for v in variables
    ]
    return check(stated, people, np.zeros(len(actions), np.int64), np.array(own, float))


def verdicts(stated, row, *actions):
    return run(stated, row, *actions).accepted.tolist()


def above(value):
    return math.nextafter(value, math.inf)


def below(value):
    return math.nextafter(value, -math.inf)


def with_model(model, features, approve, **settings):
    return flipsets.Problem(model, flipsets.ActionSet(features, **settings), approve=approve, cost="l1")


def stump(edge, **fields):
    tree = ([0, -1, -1], [edge, 0.0, 1.0], [1, -1, -1], [2, -1, -1], [False] * 3)
    return Model((Input("y", Curve(**fields)),), Trees(join_trees([tree])))


def bins(edge):
    return Model((Input("y", Curve((edge,), (0.0, 1.0), (0.0, 0.0))),), Additive())


def today(stated, row):
    return triage(stated, one_applicant(row, stated.columns))


def assert_accepts(stated, row, expected):
    """Of all the actions, floats alone accept those whose own values pass `expected`."""
    choices = {v.name: [row.get(v.name, 0), *map(v.column.decode, v.ladder)] for v in stated.space.variables}
    points = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    actions = [{name: new for name, new in point.items() if new is not None} for point in points]
    found = verdicts(stated, row, *actions)
    assert [p for p, ok in zip(points, found, strict=True) if ok] == [p for p in points if expected(**p)]
    assert Certifier not in stated.cache

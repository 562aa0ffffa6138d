"""Continuous values are printed to twelve digits, on the side that is approved."""

from fractions import Fraction

import pytest

from flipsets.models import Additive, Curve, Input, Model
from flipsets.replay import settle
from tests.examples import integer, problem, real
from tests.replay.support import run, with_model

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("approve", "today", "proposed", "printed"),
    [
        ("score >= 1", 0, 1 / 3, 0.333333333334),
        ("score <= 2", 1, 2 / 3, 0.666666666666),
        ("score > 3", 0, 1, 1.00000000001),
        ("score >= 3", 0, 1 - 1e-15, 1),
    ],
)
def test_settle_rounds_to_the_approved_side(approve, today, proposed, printed):
    stated = problem({"x": 3, "y": 0}, {"x": real(0, 9), "y": real(0, 9)}, approve)
    settled = run(stated, {"x": today, "y": 1 / 7}, {"x": proposed}, {"x": 0.8 * today}, check=settle)
    assert settled.accepted.tolist() == [True, False]
    assert settled.items.own[:, 0].tolist() == [printed, 1 / 7]


def test_settle_rounds_back_inside_a_limit():
    stated = problem({"x": 1}, {"x": real(0, 9, max_increase="old(x) / 3")})
    settled = run(stated, {"x": 2}, {"x": 8 / 3}, check=settle)
    assert settled.accepted.all()
    assert settled.items.own.item() == 2.66666666666


def test_settle_keeps_an_equality():
    rules = [{"require": "action(x) + 0.37 * action(y) == 0"}]
    stated = problem(
        {"x": 1.3, "y": -0.1}, {name: real(0, 50000) for name in "xy"}, "score >= 1000", rules=rules
    )
    fall = 2870.05 / 0.581
    settled = run(
        stated, {"x": 100, "y": 20000.5}, {"x": 100 + 0.37 * fall, "y": 20000.5 - fall}, check=settle
    )
    assert settled.accepted.all()
    assert settled.items.cost.item() == pytest.approx(1.37 * fall, rel=1e-9)


def test_settle_rounds_each_value_its_own_way():
    features = {"x": real(0, 9, max_increase="old(x) / 3"), "y": real(0, 9)}
    stated = problem({"x": 1, "y": -1}, features, "score >= 2.333333333329")
    settled = run(stated, {"x": 2, "y": 1}, {"x": 8 / 3, "y": 0.333333333332}, check=settle)
    assert settled.accepted.all()
    assert settled.items.own.ravel().tolist() == [2.66666666666, 0.333333333331]


@pytest.mark.parametrize(("count", "limit"), [(3, 0.499999999998), (6, 0.499999999999)])
def test_settle_rounds_many_values_back(count, limit):
    names = "abcdef"[:count]
    stated = problem(dict.fromkeys(names, 1), {name: real(0, limit) for name in names})
    settled = run(stated, dict.fromkeys(names, 0), dict.fromkeys(names, 0.5), check=settle)
    assert settled.accepted.all()


def settled(stated, row, *actions):
    found = run(stated, row, *actions, check=settle)
    return [own if ok else None for own, ok in zip(found.items.own.T.tolist(), found.accepted, strict=True)]


def test_settle_leaves_a_grid_and_a_filled_value_alone():
    filled = real(0, 9, special=[-9], when_missing={"to": 1 / 7, "cost": 1})
    stated = problem({"x": 1, "y": 1, "z": 1}, {"x": real(0, 9), "y": integer(0, 9), "z": filled})
    actions = {"x": 1 / 3, "z": 1 / 7}, {"y": 1.2, "z": 1 / 7}
    for z in (None, -9):
        assert settled(stated, {"x": 0, "y": 0, "z": z}, *actions) == [[0.333333333333, 0, 1 / 7], None]


def test_settle_treats_each_action_apart():
    stated = problem({"x": 3, "y": 3}, {"x": real(0, 9), "y": real(0, 9, max_increase="2 / 3")}, "score >= 1")
    found = settled(stated, {"x": 0, "y": 0}, {}, {"x": 1 / 3}, {"y": 2 / 3}, {"y": 1 / 3}, {"x": 4 / 7})
    assert found == [None, [0.333333333334, 0], [0, 0.666666666666], [0, 0.333333333334], [0.571428571429, 0]]


def test_settle_prefers_the_least_shift_away_from_today():
    stated = problem({"x": 1}, {"x": real(0, 9)}, rules=[{"require": "x != 0.5"}])
    assert settled(stated, {"x": 0}, {"x": 0.5}) == [[0.500000000001]]
    assert settled(stated, {"x": 1}, {"x": 0.5}) == [[0.499999999999]]


@pytest.mark.parametrize(("count", "units"), [(1, 2), (3, 2), (4, 1), (6, 1)])
@pytest.mark.parametrize("sign", [1, -1])
def test_settle_shifts_by_a_few_units_at_most(count, units, sign):
    names, compare = "abcdef"[:count], ">=" if sign > 0 else "<="
    for needed in range(1, units + 2):
        bound = round(0.5 + sign * needed * 1e-12, 12)
        rules = [{"require": f"{name} {compare} {bound}"} for name in names[-2:]]
        stated = problem(dict.fromkeys(names, 1), dict.fromkeys(names, real(0, 9)), rules=rules)
        (found,) = settled(stated, dict.fromkeys(names, 0), dict.fromkeys(names, 0.5))
        assert found == ([0.5] * (count - 2) + [bound] * min(count, 2) if needed <= units else None)


@pytest.mark.parametrize("kind", ["rule", "knock_out"])
@pytest.mark.parametrize("names", ["xy", "yx"])
@pytest.mark.parametrize("rate", [37, 0.037, 0.373])
def test_settle_solves_for_one_side_of_an_equality(kind, names, rate):
    text, features = (
        f"x == {rate} * y",
        {name: real(0, 500) for name in names} | {"w": integer(0, 5), "v": real(0, 1)},
    )
    rules = [{"require": "w == 1"}, {"require": "x <= 400"}, *[{"require": text}] * (kind == "rule")]
    approve = ["score >= 0", *[text] * (kind == "knock_out")]
    model = Model(tuple(Input(name, Curve(missing=0.0)) for name in features), Additive())
    stated, wanted = with_model(model, features, approve, rules=rules), {"x": rate * 13 / 7, "y": 13 / 7}
    far = {"x": 1.001 * wanted["x"], "y": wanted["y"], "w": 1}
    refused, own = settled(stated, {"x": 0, "y": 0, "w": 0, "v": None}, far, wanted | {"w": 1})
    found = dict(zip(features, own, strict=True))
    assert refused is None
    assert Fraction(repr(found["x"])) == Fraction(repr(rate)) * Fraction(repr(found["y"]))
    assert found["y"] == pytest.approx(13 / 7, rel=1e-6)


def test_settle_does_the_same_for_an_action_in_any_batch():
    rules = [{"require": "a != 0.5"}, {"require": "a != 0.500000000001"}, {"require": "a != 0.499999999999"}]
    rules += [{"require": f"{name} != 0.5"} for name in "bcd"] + [{"require": "d <= 0.5"}]
    stated = problem(dict.fromkeys("abcd", 1), dict.fromkeys("abcd", real(0, 9)), rules=rules)
    row, halves = dict.fromkeys("abcd", 0), [dict.fromkeys(names, 0.5) for names in ("a", "bd", "cd", "bc")]
    actions = [*halves, dict.fromkeys("bcd", 0.5) | {"a": 1}]
    alone = [settled(stated, row, action)[0] for action in actions]
    assert settled(stated, row, *actions) == alone
    assert None not in alone


def test_settle_rounds_back_only_if_it_must():
    rules = [{"when": "x >= 0.5", "require": "x + y >= 1.000000000002"}]
    stated = problem({"x": 1, "y": 1}, {"x": real(0, 9), "y": real(0, 9)}, rules=rules)
    assert settled(stated, {"x": 0, "y": 0}, {"x": 0.5, "y": 0.5}) == [[0.5, 0.500000000002]]


@pytest.mark.parametrize(("rate", "y"), [(0.373, 1.857142857), (0.3733, 1.85714286), (0.37337, 1.8571429)])
def test_an_equality_costs_as_few_digits_as_it_needs(rate, y):
    """x has twelve digits, so a longer rate leaves fewer for y."""
    features, rules = dict.fromkeys("xyz", real(0, 9)), [{"require": f"x == {rate} * y"}]
    stated, row = problem(dict.fromkeys("xyz", 1), features, rules=rules), dict.fromkeys("xyz", 0)
    ((x, found, _),) = settled(stated, row, {"x": rate * 13 / 7, "y": 13 / 7, "z": 1})
    assert Fraction(repr(x)) == Fraction(repr(rate)) * Fraction(repr(found))
    assert abs(found - 13 / 7) <= 1.001 * abs(y - 13 / 7)


@pytest.mark.parametrize(("y", "excess"), [(1, 1.000003), (1e-9, 1.5)])
def test_settle_mends_no_more_than_rounding(y, excess):
    stated = problem({"x": 1, "y": 1}, dict.fromkeys("xy", real(0, 9)), rules=[{"require": "x == y"}])
    assert settled(stated, {"x": 0, "y": 0}, {"x": excess * y, "y": y}) == [None]


def test_an_equality_that_its_pivot_cannot_move_gives_no_warning():
    stated = problem(dict.fromkeys("xyz", 1), dict.fromkeys("xyz", real(0, 9)), rules=[{"require": "x == 5"}])
    assert settled(stated, dict.fromkeys("xyz", 0), {"x": 1, "y": 1}) == [None]

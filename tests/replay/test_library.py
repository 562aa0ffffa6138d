"""What a model's library object may and may not decide."""

from dataclasses import replace

import pytest

import flipsets
from flipsets.certificates import Certifier
from tests.examples import integer, problem, real
from tests.replay.support import above, below, bins, today, verdicts, with_model


class Library:
    def __init__(self, bias):
        self.bias = bias

    def predict(self, quantity, columns):
        return columns["x"] + self.bias


@pytest.mark.parametrize(
    ("bias", "noise", "expected"),
    [
        (-1.5, 0, [0, 0, 0, 0, 1]),
        (1.5, 0, [0, 0, 1, 1, 1]),
        (0.0, 1e-6, [0, 0, 1, 1, 1]),
        (-1e-7, 1e-6, [0, 0, 0, 1, 1]),
    ],
)
def test_the_library_must_agree(bias, noise, expected):
    model = replace(flipsets.linear_model({"x": 1}), original=Library(bias), noise=noise)
    stated = with_model(model, {"x": real(0, 9)}, "score >= 5")
    assert verdicts(stated, {"x": 0}, *({"x": x} for x in (4, 4.99999999, 5, 6, 7))) == expected


def test_within_its_noise_the_library_has_the_last_word():
    model = replace(flipsets.linear_model({"x": 1}), original=Library(1.5), noise=1e-6)
    stated = with_model(model, {"x": real(0, 9)}, "score >= 5")
    assert verdicts(stated, {"x": 0}, {"x": 4.999}, {"x": 4.99999999}) == [False, True]


def test_the_library_cannot_overrule_the_model_beyond_its_noise():
    for noise, expected in ((0, [False, False]), (1e-6, [False, True])):
        model = replace(flipsets.linear_model({"x": 1}), original=Library(1.5), noise=noise)
        stated = with_model(model, {"x": real(0, 9)}, "score >= 5")
        assert verdicts(stated, {"x": 0}, {"x": 4.9999}, {"x": 4.999995}) == expected


def test_a_library_with_no_noise_cannot_settle_a_near_miss():
    model = replace(flipsets.linear_model({"x": 1}), original=Library(1.5))
    stated = with_model(model, {"x": real(0, 9)}, "score >= 5")
    assert verdicts(stated, {"x": 0}, {"x": below(5)}, {"x": above(5)}) == [False, True]


def test_the_noise_grows_with_the_terms():
    """Here the band is 0.01 * (1 + x + 5), or just over 0.1."""
    model = replace(flipsets.linear_model({"x": 1}), original=Library(1.5), noise=0.01)
    stated = with_model(model, {"x": real(0, 9)}, "score >= 5")
    assert [today(stated, {"x": x}).denied.item() for x in (1, 4.89, 4.895)] == [True, True, False]


def test_the_checker_bounds_the_library_within_the_noise():
    """The checker's band, 0.01 * (1 + x), leaves out the cut-off's own size."""
    model = replace(flipsets.linear_model({"x": 1}), original=Library(1.5), noise=0.01)
    stated = with_model(model, {"x": real(0, 9)}, "score >= 5")
    assert verdicts(stated, {"x": 0}, {"x": 4.9}, {"x": 4.95}) == [False, True]


def test_the_library_is_asked_only_about_actions_that_may_pass():
    asked = []

    class Spy:
        def predict(self, quantity, columns):
            asked.append(columns["x"].tolist())
            return columns["x"]

    model = replace(flipsets.linear_model({"x": 1}), original=Spy(), noise=1e-6)
    stated = with_model(model, {"x": integer(0, 9)}, "score >= 5")
    assert verdicts(stated, {"x": 0}, {"x": 1}) == [False]
    assert verdicts(stated, {"x": 0}, {"x": 1}, {"x": 7}, {"x": 10}) == [False, True, False]
    assert asked == [[7]]
    assert Certifier not in stated.cache


def test_the_library_of_every_robust_model_must_agree():
    second = replace(flipsets.linear_model({"x": 1}), original=Library(-2))
    stated = problem({"x": 1}, {"x": integer(0, 9)}, "score >= 5", robust={"models": [second]})
    assert verdicts(stated, {"x": 0}, {"x": 6}, {"x": 7}) == [False, True]


@pytest.mark.parametrize("noise", [0, 1e-12])
def test_the_library_places_todays_ratio_beside_an_edge(noise):
    class Bins:
        def predict(self, quantity, columns):
            return columns["y"] > 1 / 3

    model = replace(bins(1 / 3), original=Bins(), noise=noise)
    features = {"x": integer(0, 9), "y": {"ratio": ["x", "z"]}, "z": {"immutable": True}}
    position = today(with_model(model, features, "score >= 1"), {"x": 1, "z": 3})
    assert (position.denied.item(), position.score.item()) == (True, 0)

"""What a model's inputs give, its band of noise, and the worst case that `robust` allows."""

import math

import pytest

from tests.certificates.checker.documents import (
    BEST,
    EMPTY,
    SCORE,
    action_fault,
    additive,
    allowed,
    bins,
    curve,
    decimal,
    integer,
    is_bound,
    levels,
    linear,
    model,
    problem,
    proof_fault,
    proves,
    real,
    requiring,
    score_after,
)

FREE = {"x": real(-1000, 1000)}


def results(item, xs, features=FREE):
    """What an input gives for each value today: None if the model rejects it."""
    posed = problem(additive(item), features, "score >= -1e300")
    faults = [action_fault(posed, {"x": x}, {}) for x in xs]
    assert set(faults) <= {None, "model 1 accepts x as input 1 is not met"}
    return [
        None if fault else score_after(additive(item), features, {"x": x}, {})
        for x, fault in zip(xs, faults, strict=True)
    ]


def test_a_piece_of_a_curve_is_closed_on_the_right():
    item = curve(
        "x", [0.0, 2.0, 3.0], [1.0, 5.0, None, -4.0], [2.0, 0.0, 1.0, 3.0], codes=[[-9.0, 7.0], [5.0, None]]
    )
    assert results(item, [-1, 0, 0.5, 2, 2.5, 3, 4, -9, 5, None]) == [
        -1,
        1,
        5,
        5,
        None,
        None,
        8,
        7,
        None,
        None,
    ]
    assert results(item | {"missing": 6.0}, [None]) == [6]
    assert results(curve("x", offsets=[None]), [1]) == [None]
    assert results(curve("x", offsets=[2.0], slopes=[3.0]), [5, None]) == [17, None]


def test_levels():
    item = levels("x", {"own": 2.0, "7": 3.0, "bad": None, "7.5": 0.0}, other=4.0, missing=5.0)
    assert results(item, ["own", 7, 7.0, "7", 7.5, "bad", "new", None], {}) == [2, 3, 3, 3, 0, None, 4, 5]
    assert results(item | {"other": None, "missing": None}, ["new", None], {}) == [None, None]


@pytest.mark.parametrize(
    ("function", "x", "value", "refused"),
    [
        ("log", 2, math.log(2), [0, -1]),
        ("log1p", -0.5, math.log(0.5), [-1]),
        ("log2", 8, 3, [0]),
        ("log10", 100, 2, [0]),
        ("sqrt", 0, 0, [-1]),
        ("exp", 709.782712893384, math.exp(709.782712893384), [709.7827128933841]),
        ("square", -0.3, 0.09, []),
        ("cube", -0.3, -0.027, []),
    ],
)
def test_functions(function, x, value, refused):
    item = curve("x", offsets=[1.0], slopes=[2.0], function=function)
    assert results(item, [x, *refused]) == [1 + 2 * decimal(value), *[None] * len(refused)]


def test_a_level_piece_needs_no_function():
    assert results(curve("x", [0.0], [7.0, 0.0], [0.0, 1.0], function="log"), [-1, 1]) == [7, 0]


@pytest.mark.parametrize("proof", [[BEST], [SCORE]])
@pytest.mark.parametrize(
    ("item", "top"),
    [
        (curve("x", offsets=[2.0], slopes=[-3.0]), 6.5),
        (curve("x", [0.0], [0.0, 1.0], [0.0, 2.0]), 6),
        (curve("x", [0.0], [7.0, 0.0], [0.0, 1.0], function="log"), 7),
        (curve("x", [0.0], [None, -9.0], [1.0, 2.0]), -4),
        (curve("x", codes=[[1.5, 8.0]]), 8),
        (curve("x", slopes=[-1.0], function="log1p"), -math.log1p(-0.5)),
        (bins("x", [0.0, 1.0], [0.0, 3.0, 1.0]), 3),
    ],
)
def test_each_piece_of_a_curve_is_reached(item, top, proof):
    if top < 0 and proof == [SCORE]:  # a value that the model rejects must be ruled out by its row
        proof = [["sum", {"score": 1, "model 1 accepts x as input 1": 10}]]
    assert is_bound(top, proof, additive(item), {"x": real(-1.5, 2.5, step=1)}, {"x": 2.5})


@pytest.mark.parametrize(("slope", "closed"), [(1.0, True), (0.0, False)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_that_is_approached_but_never_reached(slope, closed, sign):
    """Above 1 the score is 1 - slope * (x - 1), and at 1 it is 0."""
    item = curve("x", [1.0], [0.0, sign * (1.0 + slope)], [0.0, -sign * slope])
    posed = problem(additive(item), {"x": real(0, 2)}, f"score {'>=' if sign > 0 else '<='} {sign}")
    assert proves(posed, {"x": 0}, [SCORE]) == closed


@pytest.mark.parametrize("step", [{}, {"step": 0.001}])
@pytest.mark.parametrize(
    ("function", "weight", "slope", "peak"),
    [
        ("log", 100.0, -1.0, 100 * math.log(100) - 100),
        ("sqrt", 20.0, -1.0, 100),
        ("cube", -1.0, 30000.0, 2e6),
        ("exp", -1.0, math.exp(3), 2 * math.exp(3)),
    ],
)
def test_a_curved_input_peaks_inside_its_range(function, weight, slope, peak, step):
    scorer = additive(curve("x", slopes=[weight], function=function), curve("x", slopes=[slope]))
    for cutoff, closed in (peak * (1 + 1e-12), True), (peak * (1 - 1e-12), False):
        posed = problem(scorer, {"x": real(0.001, 700, **step)}, f"score >= {cutoff!r}")
        assert proves(posed, {"x": 1}, [SCORE]) == closed


@pytest.mark.parametrize(
    ("function", "low", "high", "way", "end"),
    [
        ("square", -3, 2, "<", 0),
        ("sqrt", -3, 4, ">", 2),
        ("exp", 0, 1000, ">", math.exp(709.782712893384)),
        ("log1p", -3, 0, "<", -1100),
        ("log", -3, 1, "<", -1100),
        ("log2", -3, 1, "<", -1100),
        ("log10", -3, 1, "<", -1100),
    ],
)
def test_a_function_over_a_range_in_which_it_turns_or_ends(function, low, high, way, end):
    """A logarithm's limit at its pole stands as -1100."""
    assert is_bound(
        end, [SCORE], additive(curve("x", function=function)), {"x": real(low, high)}, {"x": 0.5}, way
    )


@pytest.mark.parametrize(("short", "closed"), [(0.0999, False), (0.1, False), (0.1001, True)])
@pytest.mark.parametrize("proof", [[BEST], [SCORE]])
def test_a_proof_must_clear_the_noise_that_an_action_may_lie_in(short, closed, proof):
    """The best score is -2 + 3 + 1 - 3, and the band is 0.01 * (1 + 2 + 3 + 1 + 3)."""
    scorer = additive(
        curve("x", slopes=[-1.0]), curve("y"), curve("y", slopes=[-3.0]), intercept=-2.0, noise=0.01
    )
    posed, applicant = problem(scorer, {"x": integer(-3, 0)}, f"score >= {short - 1:.4f}"), {"x": 0, "y": 1}
    assert proves(posed, applicant, proof) == closed
    assert (action_fault(posed, applicant, {"x": -3}) is None) != closed


def test_the_noise_of_an_unbounded_input_is_unbounded():
    posed = problem(linear(r=1.0) | {"noise": 0.01}, {"b": real(0, 1), "r": {"ratio": ["a", "b"]}})
    assert "rounding noise" in proof_fault(posed, {"a": -1, "b": 1}, [SCORE])


def blurred(*offsets, edges=(0.13,)):
    """An edge that was printed as 0.13, and truly lies from 0.125 to 0.135."""
    return bins("x", [math.nextafter(edge, 0) for edge in edges], offsets, blur=0.005)


def test_an_action_takes_the_worst_case_of_a_blurred_edge():
    xs = [math.nextafter(0.125, 0), 0.125, math.nextafter(0.135, 0), 0.135]
    assert results(blurred(1.0, 2.0), xs) == [1, 1, 1, 2]
    assert results(blurred(2.0, 1.0), xs) == [2, 1, 1, 1]
    assert results(blurred(None, 1.0), xs) == [None, 1, 1, 1]
    assert results(blurred(3.0, 2.0, 1.0, edges=(0.13, 0.5)), [*xs, 0.495]) == [3, 2, 2, 2, 1]


@pytest.mark.parametrize("proof", [[BEST], [SCORE]])
@pytest.mark.parametrize(("sign", "way"), [(1.0, ">"), (-1.0, "<")])
def test_infeasibility_takes_the_best_case_of_a_blurred_edge(sign, way, proof):
    falls, rises = additive(blurred(sign, 0.0)), additive(blurred(0.0, sign))
    assert is_bound(sign, proof, falls, {"x": real(0.134, 1, step=0.001)}, {"x": 0.5}, way)
    assert is_bound(0, proof, falls, {"x": real(0.135, 1, step=0.001)}, {"x": 0.5}, way)
    assert is_bound(sign, proof, rises, {"x": real(0, 0.125, step=0.001)}, {"x": 0}, way)
    assert is_bound(0, proof, rises, {"x": real(0, 0.124, step=0.001)}, {"x": 0}, way)


@pytest.mark.parametrize(
    ("offsets", "relative", "worst", "best"),
    [((1.0, 2.0), 0.25, 0.75, 1.5), ((3.0, 0.0), 2, -3, 0), ((-1.0, 0.5), 4, -5, -1.5)],
)
def test_a_blurred_edge_under_a_relative_doubt(offsets, relative, worst, best):
    scorer, robust = additive(blurred(*offsets)), {"relative": relative}
    assert score_after(scorer, {}, {"x": 0.13}, {}, robust=robust) == worst
    assert is_bound(best, [BEST], scorer, {}, {"x": 0.13}, robust=robust)


@pytest.mark.parametrize(("sign", "way"), [(1.0, ">"), (-1.0, "<")])
@pytest.mark.parametrize(
    ("robust", "top"),
    [
        ({}, 11),
        ({"intercept": 0.5}, 10.5),
        ({"relative": 0.25}, 7.5),
        ({"coefficients": {"x": 0.5, "y": 0.25, "z": 9.0}}, 8.5),
        ({"threshold": 0.5}, 10.5),
    ],
)
def test_the_worst_case_of_a_robust_score(robust, top, sign, way):
    """The best score is 1 + 3 * 4 - 2 + 0, where z is missing."""
    scorer = additive(
        curve("x", slopes=[3 * sign]), curve("y", slopes=[sign]), curve("z", missing=0.0), intercept=sign
    )
    for proof in [BEST], [SCORE]:
        assert is_bound(
            sign * top, proof, scorer, {"x": real(-1, 4)}, {"x": 0, "y": -2, "z": None}, way, robust=robust
        )


def test_every_model_must_approve():
    posed = problem(
        linear(x=1.0), {"x": integer(-9, 9)}, robust={"models": [linear(3.0, x=-1.0), linear(y=1.0)]}
    )
    assert allowed(posed, {"x": -5, "y": 0}, "x", range(-2, 6)) == [0, 1, 2, 3]
    assert action_fault(posed, {"x": -5, "y": 0}, {"x": 4}) == "score 2 is not met"
    assert proves(posed, {"x": -5, "y": -1}, [["cases", "score 3"]])


#: relu(x + y - 1) - 2 * relu(x - y), then 0.5 + 3 * relu of that.
NETWORK = model(
    [curve("x"), curve("y")],
    {
        "type": "network",
        "layers": [
            {"weights": [[1.0, 1.0], [1.0, -1.0]], "biases": [-1.0, 0.0]},
            {"weights": [[1.0], [-2.0]], "biases": [0.0]},
            {"weights": [[3.0]], "biases": [0.5]},
        ],
    },
)


@pytest.mark.parametrize(("x", "y", "score"), [(-1, 4, 6.5), (3, 2, 6.5), (3, 0, 0.5), (0, 0, 0.5)])
def test_the_score_of_a_network(x, y, score):
    assert score_after(NETWORK, {}, {"x": x, "y": y}, {}) == score


def test_a_proof_splits_on_the_input_of_a_unit():
    features, applicant = {"x": real(0, 2), "y": real(0, 2)}, {"x": 0, "y": 0}
    assert is_bound(9.5, [SCORE], NETWORK, features, applicant)
    posed = problem(NETWORK, features, "score > 3.5", rules=requiring("x + y <= 2"))
    beyond = ["sum", {"rule 1": 1, "definition of unit(1, 1, 1)#2": 1}]
    assert proves(posed, applicant, [["<=", "unit(1, 1, 1)", 1], SCORE, beyond])
    assert not proves(posed, applicant, [["<=", "unit(1, 1, 1)", 1.1], SCORE, beyond])
    assert not proves(posed, applicant, [["<=", "unit(1, 1, 1)", 0.9], SCORE, beyond])
    assert proves(
        problem(NETWORK, features, "score > 9.5"), applicant, [["<=", "unit(1, 2, 1)", 3], SCORE, EMPTY]
    )


def test_the_noise_of_a_network_has_no_intercept():
    """The band is 0.01 * (1 + 3 + 2)."""
    for cutoff, fault in (6.56, None), (6.5601, "score is not met"):
        posed = problem(NETWORK | {"noise": 0.01}, {}, f"score >= {cutoff}")
        assert action_fault(posed, {"x": 3, "y": 2}, {}) == fault


def test_a_large_relative_doubt_peaks_where_the_term_is_zero():
    features, robust = {"x": real(-1, 4)}, {"relative": 2}
    assert is_bound(0, [SCORE], linear(x=2.0), features, {"x": 3}, robust=robust)
    bent = additive(curve("x", [-2.0], [-1.0, 0.0], [0.0, 2.0]))
    step = ["sum", {"score": 1, "definition of term(x)#1": 1}]
    assert is_bound(0, [step], bent, features, {"x": 3}, robust=robust)


def test_the_reach_of_a_blur_is_rounded_to_12_places():
    item = bins("x", [0.13], [2.0, 1.0], blur=1 / 300)
    assert results(item, [0.1266666666669, 0.126666666667]) == [2, 1]


def test_a_layer_whose_weights_do_not_fit():
    for weights, biases in (
        ([[1.0], [1.0]], [0.0, 0.0]),
        ([[1.0]], [0.0]),
        ([[1.0, 1.0], [1.0, 1.0]], [0.0, 0.0]),
    ):
        scorer = NETWORK | {"form": {"type": "network", "layers": [{"weights": weights, "biases": biases}]}}
        assert "malformed" in action_fault(problem(scorer, {}), {"x": 1, "y": 1}, {})


def test_quantities_and_requirements_are_made_only_where_they_are_needed():
    scorer = additive(curve("x", [9.0], [0.0, None], [1.0, 1.0]))
    posed = problem(scorer, {"x": integer(0, 9)})
    assert "no quantity" in proof_fault(posed, {"x": 0}, [["<=", "term(x)", 0]])
    assert "no open requirement" in proof_fault(posed, {"x": 0}, [["cases", "model 1 accepts x as input 1"]])


def test_only_a_model_with_noise_needs_bounded_inputs():
    features, robust = {"b": real(0, 1), "r": {"ratio": ["a", "b"]}}, {"models": [linear(r=1.0)]}
    assert proves(
        problem(linear(b=1.0) | {"noise": 0.01}, features, "score >= 2", robust=robust),
        {"a": 1, "b": 1},
        [SCORE],
    )

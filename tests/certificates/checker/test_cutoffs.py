"""The stored cut-off on the score must be what the `approve` text says."""

import math
from array import array
from itertools import product

import pytest

from flipsets.certificates import checker
from tests.certificates.checker.documents import LINK, linear, problem, problem_fault, stump


def single(x):
    return array("f", [x])[0]


def logistic(x):
    return 0.0 if x < -709.782712893384 else 1 / (1 + math.exp(-x))


def calibrated(x):
    """Linear through (-1, 0.1), (0, 0.3), (0.5, 0.3) and (2, 0.9)."""
    return (
        0.1
        if x < -1
        else (0.3 - 0.1) * (x + 1) + 0.1
        if x < 0
        else 0.3
        if x < 0.5
        else (0.9 - 0.3) / 1.5 * (x - 0.5) + 0.3
        if x < 2
        else 0.9
    )


#: name: (how the link differs from a plain logistic, the probability at a score)
LINKS = {
    "logit": ({}, logistic),
    "probit": ({"kind": "probit"}, lambda x: 0.5 * math.erfc(-x / math.sqrt(2))),
    "identity": ({"kind": "identity"}, lambda x: x),
    "scaled": ({"scale": -2.0, "shift": 0.5}, lambda x: logistic(-2 * x + 0.5)),
    "float32": ({"precision": "float32"}, lambda x: single(1 / single(1 + single(math.exp(-single(x)))))),
    "knots": ({"kind": "identity", "knots": [[-1, 0.1], [0, 0.3], [0.5, 0.3], [2, 0.9]]}, calibrated),
    "platt": ({"platt": [-3.0, 1.0]}, lambda x: logistic(1 - 3 * logistic(x))),
}
TESTS = {">=": float.__ge__, ">": float.__gt__, "<=": float.__le__, "<": float.__lt__}


def accepts(approve, sign, value, strict=False, scorer=None, link=(), classes=None):
    scorer = (scorer or linear(x=1.0)) | {"link": LINK | dict(link), "classes": classes}
    document = problem(scorer, {}) | {"approve": [approve]}
    cutoff = {"sign": sign, "value": value, "strict": strict}
    document["resolved"] |= {"cutoff": cutoff, "targets": [cutoff]}
    fault = problem_fault(document)
    assert fault is None or "does not follow" in fault, fault
    return fault is None


def first_approved(approves):
    """The way in which scores get better, and the first float that is approved."""
    sign = 1 if approves(30.0) else -1
    denied, approved = -30.0 * sign, 30.0 * sign
    while (middle := (denied + approved) / 2) not in (denied, approved):
        denied, approved = (denied, middle) if approves(middle) else (middle, approved)
    return sign, approved


@pytest.mark.parametrize(
    ("operator", "sign", "strict"), [(">=", 1, False), (">", 1, True), ("<=", -1, False), ("<", -1, True)]
)
def test_a_cutoff_on_the_score_is_stored_as_it_is(operator, sign, strict):
    for text in f"score {operator} 0.30000000000000004", f" score{operator}0.30000000000000004\n":
        assert accepts(text, sign, 0.1 + 0.2, strict)
        assert not accepts(text, sign, 0.3, strict)
        assert not accepts(text, -sign, 0.1 + 0.2, strict)
        assert not accepts(text, sign, 0.1 + 0.2, not strict)


@pytest.mark.parametrize("operator", TESTS)
@pytest.mark.parametrize("name", LINKS)
def test_a_cutoff_on_the_probability_is_the_first_float_that_is_approved(name, operator):
    link, probability = LINKS[name]
    for level in 0.2, 0.3, 0.625:
        text = f"probability {operator} {level}"
        sign, first = first_approved(lambda x, level=level: TESTS[operator](probability(x), level))
        assert accepts(text, sign, first, link=link)
        assert not accepts(text, -sign, first, link=link)
        assert not accepts(text, sign, first, strict=True, link=link)
        for way in 1, -1:
            near = first + way * 1e-5 if name == "float32" else first + way * 1e-14
            assert not accepts(text, sign, near, link=link)


@pytest.mark.parametrize(("operator", "sign", "strict"), [(">=", 1, False), ("<", -1, True)])
def test_one_half_under_a_plain_link_is_a_score_of_exactly_zero(operator, sign, strict):
    """Not so for trees, or for any other link: there the library's floats decide."""
    text = f"probability {operator} 0.5"
    _, first = first_approved(lambda x: TESTS[operator](logistic(x), 0.5))
    assert accepts(text, sign, 0.0, strict)
    assert not accepts(text, sign, first)
    assert accepts(text, sign, first, scorer=stump(1.0))
    for link in {"scale": 2.0}, {"precision": "float32"}, {"knots": [[0, 0], [1, 1]]}, {"platt": [2.0, -1.0]}:
        assert not accepts(text.replace(">=", ">"), sign, 0.0, True, link=link)
    assert not accepts(f"probability > {logistic(1.0)!r}", 1, 0.0, True, link={"shift": 1.0})


@pytest.mark.parametrize(
    "link", [{"knots": [[0, 0.1], [1, 0.9]]}, {"knots": [[0, 0.1], [1, 0.9]], "scale": -1.0}]
)
@pytest.mark.parametrize(
    ("text", "way", "always"),
    [(">= 0.05", 1, True), ("> 0.95", 1, False), ("<= 0.95", -1, True), ("< 0.05", -1, False)],
)
def test_a_cutoff_that_every_score_meets_or_none(link, text, way, always):
    sign = way * int(link.get("scale", 1))
    every, none = math.nextafter(-sign * 1e300, 0), sign * 1e300
    found = [accepts(f"probability {text}", sign, value, link=link) for value in (every, 0.0, none)]
    assert found == [always, False, not always]


@pytest.mark.parametrize("label", ["True", "1", "1.0", " +1e0 "])
@pytest.mark.parametrize("at_tie", [True, False])
def test_a_class_is_a_cutoff_with_the_models_own_rule_at_a_tie(label, at_tie):
    classes = {"labels": ["bad", label], "quantity": "score", "cutoff": 0.4, "at_tie": at_tie}
    for text in "== 1", "== true", "!= bad", "!= 'bad'", '!= "bad"':
        assert accepts(f"class {text}", 1, 0.4, not at_tie, classes=classes)
        assert not accepts(f"class {text}", 1, 0.4, at_tie, classes=classes)
    for text in "!= 1", "== bad":
        assert accepts(f"class {text}", -1, 0.4, at_tie, classes=classes)
        assert not accepts(f"class {text}", 1, 0.4, at_tie, classes=classes)


def test_a_class_that_is_decided_by_the_probability():
    classes = {"labels": ["False", "X"], "quantity": "probability", "cutoff": 0.5, "at_tie": False}
    assert accepts("class == 0", -1, 0.0, classes=classes)
    assert accepts("class == X", 1, 0.0, strict=True, classes=classes)
    assert not accepts("class == 0", -1, 0.5, classes=classes)


@pytest.mark.parametrize(
    ("approve", "fault"),
    [
        (["class == 2"], "no such class"),
        (["class >= 1"], "class cannot take >="),
        (["score != 0"], "score cannot take !="),
        (["score == 0"], "score cannot take =="),
        (["score <= 0", "score <= 0"], "malformed"),
        (["x <= 0"], "malformed"),
    ],
)
def test_a_decision_that_has_no_cutoff(approve, fault):
    classes = {"labels": ["0", "1"], "quantity": "score", "cutoff": 0.0, "at_tie": False}
    document = problem(linear(x=1.0) | {"classes": classes}, {}, "score <= 0")
    assert fault in problem_fault(document | {"approve": approve})


@pytest.mark.parametrize(("approve", "target"), [("score >= 0.1", 0.3), ("score <= 0.1", -0.1)])
def test_each_target_is_the_cutoff_made_harder_by_the_threshold(approve, target):
    document = problem(linear(x=1.0), {}, approve, robust={"threshold": 0.2, "models": [linear(x=2.0)]})
    cutoff = document["resolved"]["cutoff"]
    right = cutoff | {"value": target}

    def fault(cutoff, *targets):
        return problem_fault(document | {"resolved": {"cutoff": cutoff, "targets": targets}})

    assert fault(cutoff, right, right) is None
    assert all(
        "does not follow" in fault(*each)
        for each in ((right,) * 3, (cutoff, cutoff, right), (cutoff, right, cutoff))
    )
    assert "malformed" in fault(cutoff, right)


def nudged(kind, platt, first, second):
    """The probability if exp or erfc is off by these factors, in the link and in its calibration."""

    def probability(x):
        value = (
            1 / (1 + math.exp(-x) * first) if kind == "logit" else 0.5 * math.erfc(-x / math.sqrt(2)) * first
        )
        return 1 / (1 + math.exp(-(platt[0] * value + platt[1])) * second) if platt else value

    return probability


@pytest.mark.parametrize("platt", [None, [-3.0, 1.0], [3.0, -2.0]])
@pytest.mark.parametrize("kind", ["logit", "probit"])
def test_libraries_may_differ_in_the_last_bit_of_exp_and_erfc(kind, platt):
    variants = [nudged(kind, platt, *each) for each in product((1 + 2**-52, 1 - 2**-53), repeat=2)]
    for level in 0.17, 0.23, 0.29, 0.35, 0.41, 0.47, 0.53, 0.59:
        found = [first_approved(lambda x, p=p, level=level: p(x) >= level) for p in variants]
        (sign, low), (_, high) = min(found), max(found)
        values = math.nextafter(low, -math.inf), low, high, math.nextafter(high, math.inf)
        verdicts = [
            accepts(f"probability >= {level}", sign, x, link={"kind": kind, "platt": platt}) for x in values
        ]
        assert verdicts == [False, True, True, False]


def test_the_ends_of_a_link():
    assert accepts("probability > 0", 1, -709.782712893384)
    knots = {"kind": "identity", "knots": [[-1, 0.1], [0, 0.2], [3, 0.9]]}
    assert accepts("probability >= 0.9", 1, 3.0, link=knots)
    assert accepts("probability >= 0.9", 1, 1e300, link={"scale": 0.0})


@pytest.mark.parametrize("name", LINKS)
def test_the_probability_of_a_score(name):
    link, probability = LINKS[name]
    for score in -2.0, 0.25, 1.0, 3.0:
        assert checker.probability(LINK | link, score) == probability(score)

"""Stored problems and records, written straight from the format so that no engine takes part."""

import hashlib
import json
from fractions import Fraction

from flipsets.certificates import checker

SCORE, BEST, EMPTY = ["sum", {"score": 1}], ["best"], ["sum", {}]
FLAG = {"type": "boolean"}
LINK = {"kind": "logit", "scale": 1.0, "shift": 0.0, "knots": [], "precision": "float64", "platt": None}
ROBUST = {"threshold": 0.0, "coefficients": {}, "relative": 0.0, "intercept": 0.0, "models": []}


def integer(low, high, **entry):
    return {"type": "integer", "min": low, "max": high, **entry}


def real(low, high, **entry):
    return {"type": "real", "min": low, "max": high, **entry}


def curve(feature, edges=(), offsets=(0.0,), slopes=(1.0,), **keys):
    pieces = {"edges": [*edges], "offsets": [*offsets], "slopes": [*slopes]}
    rest = {"function": None, "codes": [], "missing": None, "blur": 0.0}
    return {"feature": feature, "type": "curve", **pieces, **rest, **keys}


def bins(feature, edges, offsets, **keys):
    return curve(feature, edges, offsets, [0.0] * len(offsets), **keys)


def levels(feature, values, other=None, missing=None):
    return {"feature": feature, "type": "levels", "values": values, "other": other, "missing": missing}


def model(inputs, form, **keys):
    return {"inputs": [*inputs], "form": form, "link": LINK, "classes": None, "noise": 0.0, **keys}


def additive(*inputs, intercept=0.0, **keys):
    return model(inputs, {"type": "additive", "intercept": intercept}, **keys)


def linear(intercept=0.0, **coefficients):
    return additive(*(curve(name, slopes=[c]) for name, c in coefficients.items()), intercept=intercept)


def tree(nested):
    """From a leaf's value, or (input, threshold, left, right) with a fifth part if missing values go right."""
    nodes = []

    def add(part):
        nodes.append(node := [-1, part, -1, -1, True])
        place = len(nodes) - 1
        if isinstance(part, tuple):
            node[:] = *part[:2], add(part[2]), add(part[3]), len(part) == 4
        return place

    add(nested)
    keys = "input", "value", "left", "right", "missing_left"
    return dict(zip(keys, map(list, zip(*nodes, strict=True)), strict=True))


def forest(*trees, intercept=0.0, divisor=1.0, precision="float64"):
    sums = {"intercept": intercept, "divisor": divisor, "precision": precision}
    return {"type": "trees", "trees": [*map(tree, trees)], **sums}


def stump(threshold, low=-1.0, high=1.0, item=None, **sums):
    return model([item or curve("x", missing="missing")], forest((0, threshold, low, high), **sums))


def problem(
    scorer, features, approve="score >= 0", knock_outs=(), cost="l1", robust=(), statistics=(), **keys
):
    """`approve` compares the score with a number."""
    _, operator, value = approve.split()
    cutoff = {"sign": 1 if ">" in operator else -1, "value": float(value), "strict": "=" not in operator}
    robust = ROBUST | dict(robust)
    target = cutoff | {"value": cutoff["value"] + cutoff["sign"] * robust["threshold"]}
    targets = [target] * (1 + len(robust["models"]))
    document = {
        "format": "flipsets-problem",
        "version": 1,
        "approve": [approve, *knock_outs],
        "model": scorer,
        "cost": {"type": cost, "scale": "none"},
        "robust": robust,
        "features": features,
        "resolved": {"cutoff": cutoff, "targets": targets, "statistics": dict(statistics)},
    }
    unstated = {"rules": [], "effects": [], "special": [], "time": None, "max_changes": None}
    return json.loads(json.dumps(document | unstated | {"interventions": "additive"} | keys))


def requiring(*texts):
    return [{"require": text} for text in texts]


def record(document, applicant, proof, **fields):
    text = json.dumps(document, sort_keys=True, separators=(",", ":"))
    header = {"version": 1, "claim": "infeasible", "problem": hashlib.sha256(text.encode()).hexdigest()}
    return header | {"applicant": applicant, "proof": proof} | fields


def proof_fault(document, applicant, proof, **fields):
    """None if the checker accepts the record, and else why not."""
    written = record(document, applicant, proof, **fields)
    return checker.fault_of(lambda: checker.Checker(document).check_record(written))


def proves(document, applicant, proof, **fields):
    """Whether a proof is accepted. It may fail only because a case stays open."""
    fault = proof_fault(document, applicant, proof, **fields)
    assert fault is None or any(why in fault for why in ("not negative", "not short", "unbounded")), fault
    return fault is None


def action_fault(document, applicant, action):
    return checker.fault_of(lambda: checker.Checker(document).check_action(applicant, action))


def problem_fault(document):
    return checker.fault_of(checker.Checker, document)


def allowed(document, applicant, name, candidates):
    """Those of the candidates that a feature can be moved to, alone."""
    faults = {x: action_fault(document, applicant, {name: x}) for x in candidates}
    assert not any("malformed" in fault for fault in faults.values() if fault), faults
    return [x for x, fault in faults.items() if fault is None]


def score_after(scorer, features, applicant, action, **keys):
    document = problem(scorer, features, "score >= -1e300", **keys)
    return checker.Checker(document).check_action(applicant, action).scores[0]


def is_bound(value, proof, scorer, features, applicant, way=">", **keys):
    """Whether a proof shows that the score cannot pass a value, and does not show that it cannot reach it."""
    beyond, at = (problem(scorer, features, f"score {way}{equal} {value!r}", **keys) for equal in ("", "="))
    return proves(beyond, applicant, proof) and not proves(at, applicant, proof)


def decimal(x):
    return Fraction(repr(x))

"""Principal reasons for a denial: what cost an applicant the most score, whether or not it can change."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats, Ints
from flipsets.audit.statistics import sample
from flipsets.errors import FlipsetsError, missing_extra, suggest
from flipsets.models import Additive, Model, Trees
from flipsets.population import near_cutoff
from flipsets.problem import Problem

METHODS = ("auto", "near_cutoff", "all", "codes", "shap")
#: More reasons than this are unlikely to help.
MOST_REASONS = 4
_SHAP_WORK = 2e9  # about rows x nodes x depth squared
_BACKGROUND = 100


@dataclass(frozen=True)
class Reasons:
    """`points[name, row]` is how far each feature or reason code held the score back."""

    method: str  # in words
    names: tuple[str, ...]
    rows: Ints
    points: Floats

    def ranked(self, most: int = MOST_REASONS) -> pl.DataFrame:
        """A line per reason: row, rank, reason, points. Only what lost points is a reason."""
        points = np.round(self.points.T, 10)  # so that equal decimals tie, and keep the model's order
        order = np.argsort(-points, axis=1, kind="stable")[:, :most]
        lost = np.take_along_axis(points, order, axis=1)
        person, place = np.nonzero(lost > 0)
        names = pl.Series(self.names, dtype=pl.String).gather(order[person, place])
        return pl.DataFrame(
            {"row": self.rows[person], "rank": place + 1, "reason": names, "points": lost[person, place]}
        )


def choose_method(model: Model, method: str) -> str | None:
    """The method asked for, or the model's own for "auto". A network has none."""
    fitting = [
        *(["codes"] if model.reason_codes else []),
        *(["near_cutoff", "all"] if isinstance(model.form, Additive) else []),
        *(["shap"] if isinstance(model.form, Trees) else []),
    ]
    if method not in METHODS:
        raise FlipsetsError(f"reasons: unknown method {method!r}; {suggest(method, METHODS)}")
    if method not in ("auto", *fitting):
        raise FlipsetsError(
            f"reasons: {method!r} does not apply to this model; use {' or '.join(fitting) or 'auto'}"
        )
    return next(iter(fitting), None) if method == "auto" else method


def find_reasons(
    problem: Problem, applicants: Applicants, scores: Floats, rows: Ints, chosen: str | None, most: int | None
) -> Reasons:
    """The reasons of `rows`. `scores` is NaN for an invalid row. TreeSHAP takes a sample of `most` rows."""
    model, valid = problem.model, np.isfinite(scores)
    if chosen is None:
        raise FlipsetsError("principal reasons need an additive model or a tree ensemble, not a network")
    if chosen == "codes":
        return _codes(model, applicants, rows)
    if isinstance(model.form, Trees):
        return _shap(problem, model.form, applicants, valid, rows, most)
    baseline, against = _baseline(problem, applicants, scores, chosen)
    gaps = baseline[:, None] - _inputs(model, applicants, rows)
    words = f"Each reason is the feature's shortfall in score against the average of {against}."
    return Reasons(words, model.features, rows, _by_feature(model, problem.cutoff.sign * gaps))


def _inputs(model: Model, applicants: Applicants, rows: Ints) -> Floats:
    some = applicants.take(rows)
    return model.inputs_of(some.raw(some.values)).reshape(len(model.inputs), len(rows))


def _by_feature(model: Model, points: Floats) -> Floats:
    totals = np.zeros((len(model.features), points.shape[1]))
    np.add.at(totals, [model.features.index(item.feature) for item in model.inputs], points)
    return totals


def _baseline(problem: Problem, applicants: Applicants, scores: Floats, method: str) -> tuple[Floats, str]:
    """The mean of each model input over those whom a denied applicant is compared with."""
    if (stored := problem.population.baselines.get(method)) is not None:
        who = " at or just above the cut-off" if method == "near_cutoff" else ""
        return np.array(stored), f"the reference population{who}"
    rows, who = np.flatnonzero(np.isfinite(scores)), "all applicants in this run"
    if len(rows) < 2:
        raise FlipsetsError("principal reasons need others to compare with; set reference under [cost]")
    margins = problem.cutoff.sign * (scores - problem.cutoff.value)
    if method == "near_cutoff" and (near := near_cutoff(margins)).any():
        rows = np.flatnonzero(near)
        who = f"this run's applicants at or just above the cut-off (the nearest {len(rows):,})"
    return _inputs(problem.model, applicants, rows).mean(axis=1), who


def _codes(model: Model, applicants: Applicants, rows: Ints) -> Reasons:
    some, codes = applicants.take(rows), model.reason_codes.codes if model.reason_codes else ()
    points = np.zeros((len(codes), len(rows)))
    for row, reasons in enumerate(model.ranked_reasons(some.raw(some.values))):
        for code, lost in reasons:
            points[codes.index(code), row] = lost
    return Reasons("These are the scorecard's own reason codes, by its own baselines.", codes, rows, points)


def _shap(
    problem: Problem, form: Trees, applicants: Applicants, valid: Bools, rows: Ints, most: int | None
) -> Reasons:
    try:
        import shap
    except ImportError:
        raise missing_extra("TreeSHAP, which gives a tree ensemble's principal reasons,", "shap") from None

    nodes, model = form.nodes, problem.model
    covered = form.cover is not None and bool((form.cover > 0).all())
    cover = form.cover if form.cover is not None and covered else np.ones(len(nodes.input))
    trees = []
    for start, end in pairwise([*nodes.roots.tolist(), len(nodes.input)]):
        leaf = nodes.input[start:end] < 0
        left, right = (np.where(leaf, -1, side[start:end] - start) for side in (nodes.left, nodes.right))
        value = nodes.value[start:end]
        trees.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": np.where(nodes.missing_left[start:end], left, right),
                "features": nodes.input[start:end],
                "thresholds": value.copy(),
                "values": np.where(leaf, value / form.divisor, 0.0)[:, None],
                "node_sample_weight": cover[start:end].copy(),
            }
        )
    background = None if covered else _inputs(model, applicants, sample(np.flatnonzero(valid), _BACKGROUND)).T
    explainer = shap.TreeExplainer({"trees": trees, "input_dtype": np.float64}, background)
    work = len(nodes.input) * (int(explainer.model.max_depth) ** 2 if covered else _BACKGROUND)
    rows = sample(rows, most or max(1, int(_SHAP_WORK / max(work, 1))))
    inputs = _inputs(model, applicants, rows).T
    values = explainer.shap_values(inputs, check_additivity=False) if len(rows) else inputs
    against = (
        "the model's training data" if background is None else f"{len(background)} of this run's applicants"
    )
    words = f"Each reason is a feature whose TreeSHAP value, against {against}, counts against approval."
    return Reasons(words, model.features, rows, _by_feature(model, -problem.cutoff.sign * values.T))

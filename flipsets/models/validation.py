"""What every model must satisfy, whichever loader or file it came from."""

import math

import numpy as np

from flipsets import limits
from flipsets.errors import ModelError
from flipsets.limits import check_limit
from flipsets.models.forms import Additive, Form, Network, Nodes, Trees
from flipsets.models.inputs import FUNCTIONS, UNDEFINED, Curve, Levels
from flipsets.models.model import Model

LARGEST = 1e30  # of a weight or a leaf, so that no sum of them overflows, even in float32


def checked(model: Model) -> Model:
    """The model itself, if it is well formed and within the limits."""
    form = model.form
    _require(bool(model.inputs), "the model reads no feature")
    check_limit("features of the model", len(model.features), limits.FEATURES)
    kinds: dict[str, type] = {}
    for item in model.inputs:
        place, transform = f"feature {item.feature!r}", item.transform
        same = kinds.setdefault(item.feature, type(transform)) is type(transform)
        _require(same, f"{place} is read both as a number and as text")
        _check_transform(place, transform, form)
    if isinstance(form, Trees):
        check_nodes(form.nodes, len(model.inputs))
        _require(1 <= form.divisor < LARGEST, "the divisor is below 1")
        cover = np.zeros(len(form.nodes.input)) if form.cover is None else form.cover
        _require(
            cover.shape == form.nodes.input.shape and bool(np.isfinite(cover).all()), "a node has no cover"
        )
    if isinstance(form, Network):
        _check_layers(form, len(model.inputs))
    else:
        _require(abs(form.intercept) < LARGEST, f"the intercept is {form.intercept}")
    _check_meaning(model)
    return model


def check_nodes(nodes: Nodes, inputs: int) -> None:
    """Each tree must be a true binary tree over its own run of nodes, root first."""
    count, splits = len(nodes.input), np.flatnonzero(nodes.input >= 0)
    check_limit("trees in the model", len(nodes.roots), limits.TREES)
    _require(all(array.shape == (count,) for array in nodes[1:]), "a tree's arrays differ in length")
    sizes = np.diff(nodes.roots, append=count)
    _require(len(sizes) > 0 and nodes.roots[0] == 0 and sizes.min() > 0, "the model has an empty tree")
    _require(nodes.input.min() >= -1 and nodes.input.max() < inputs, "a split reads an unknown input")
    _require(bool(np.isfinite(nodes.value).all()), "a threshold or a leaf is not finite")
    _require(bool((abs(nodes.value[nodes.input < 0]) < LARGEST).all()), "a leaf is too large")
    owner = np.repeat(np.arange(len(sizes)), sizes)
    children = np.concatenate([nodes.left[splits], nodes.right[splits]])
    inside = ((children >= 0) & (children < count)).all() and (
        owner[children] == np.tile(owner[splits], 2)
    ).all()
    _require(bool(inside), "a node's child lies outside its tree")
    parents = np.bincount(np.concatenate([children, nodes.roots]), minlength=count)
    _require(bool((parents == 1).all()), "a node is shared, unused or part of a cycle")
    level, reached, depth = nodes.roots, 0, 0
    while len(level):
        check_limit("depth of a tree", depth, limits.TREE_DEPTH)
        reached, depth, level = reached + len(level), depth + 1, level[nodes.input[level] >= 0]
        level = np.concatenate([nodes.left[level], nodes.right[level]])
    _require(reached == count, "a node is part of a cycle")


def _check_transform(place: str, transform: Curve | Levels, form: Form) -> None:
    in_tree = isinstance(form, Trees)
    if isinstance(transform, Levels):
        check_limit(f"levels of {place}", len(transform.values), limits.LEVELS)
        results = [*transform.values.values(), transform.other]
    else:
        edges, offsets, slopes = transform.arrays
        check_limit(f"bins of {place}", len(edges) + len(transform.codes), limits.LEVELS)
        _require(len(offsets) == len(slopes) == len(edges) + 1, f"{place} needs one more piece than edges")
        rising = np.isfinite(edges).all() and (edges[1:] > edges[:-1]).all()
        _require(bool(rising), f"{place} has edges that are not finite and rising")
        _require(bool((abs(slopes) < LARGEST).all()), f"{place} has a slope that is not finite")
        _require(all(map(math.isfinite, transform.codes)), f"{place} has a code that is not finite")
        _require(transform.function in (None, *FUNCTIONS), f"{place} has an unknown function")
        # Only in an additive model is the highest bin near an edge always the highest score.
        blurs = transform.is_step and 0 < transform.blur < LARGEST and isinstance(form, Additive)
        _require(transform.blur == 0 or blurs, f"{place} has a blur that does not apply")
        identity = transform.is_affine and (offsets[0], slopes[0]) == (0, 1)
        _require(not in_tree or identity or transform.is_step, f"{place} must reach trees as is, or in steps")
        results = [*transform.offsets, *transform.codes.values()]
    valid = (
        abs(result) < LARGEST or result == UNDEFINED or (in_tree and math.isnan(result))
        for result in (*results, transform.missing)
    )
    _require(all(valid), f"{place} has a value that is too large or not a number")


def _check_layers(network: Network, width: int) -> None:
    check_limit("units in the network", sum(biases.size for _, biases in network.layers), limits.NEURONS)
    for weights, biases in network.layers:
        _require(len(biases) > 0 and weights.shape == (width, len(biases)), "a layer has the wrong shape")
        _require(
            bool((abs(weights) < LARGEST).all() & (abs(biases) < LARGEST).all()), "a weight is not finite"
        )
        width = len(biases)
    _require(bool(network.layers) and width == 1, "the network must end in one unit")


def _check_meaning(model: Model) -> None:
    _require(0 <= model.noise < 1, "the noise is not between 0 and 1")
    if link := model.link:
        _require(0 < abs(link.scale) < LARGEST and abs(link.shift) < LARGEST, "the probability is constant")
        knots = np.array(link.knots, float).reshape(-1, 2)
        across, up = np.diff(knots, axis=0).T
        monotone = np.isfinite(knots).all() and (across > 0).all() and ((up >= 0).all() or (up <= 0).all())
        _require(bool(monotone), "the calibration is not monotone")
    if classes := model.classes:
        _require(classes.labels[0] != classes.labels[1], "the two classes have one label")
        _require(math.isfinite(classes.cutoff), "the cut-off between the classes is not finite")
        _require(classes.quantity == "score" or link is not None, "the classes need a probability")
    _require(set(model.special_bins) <= set(model.features), "a special bin belongs to no feature")
    if reasons := model.reason_codes:
        for part in reasons.characteristics:
            known = isinstance(model.form, Additive) and 0 <= part.input < len(model.inputs)
            fits = known and type(part.code) is type(model.inputs[part.input].transform)
            _require(fits and abs(part.baseline) < LARGEST, "a reason code fits no input")
            _check_transform("a reason code", part.code, form=Additive())


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ModelError(f"not a valid model: {fault}")

"""Tree ensembles as the search reads them, and their exact scores."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import Records, inner, record
from flipsets.decision import Cutoff
from flipsets.models import Trees

#: `cut` is the threshold's index in `Forest.thresholds`. A leaf's `value` is signed so that more is better.
NODE = record(value="f8", input="i4", cut="u4", left="u4", right="u4", missing_left="?")
TREE = record(worst="f8", root="u4", ensemble="u4")
#: `first` to `stop` are its sorted thresholds.
INPUT = record(block="i8", slot="i8", ensemble="i8", first="i8", stop="i8")
#: `first` to `stop` are its trees; `intercept` and `cutoff` are signed like the leaves. No approved sum of
#: leaves is below `target`, and no two sums are `span` apart.
ENSEMBLE = record(
    first="i8",
    stop="i8",
    intercept="f8",
    divisor="f8",
    cutoff="f8",
    target="f8",
    span="f8",
    strict="?",
    single="?",
)
#: The share of an ensemble's span that covers the rounding in the search's own bounds.
NOISE = 1e-9


class Forest(NamedTuple):
    """One or more ensembles that must all approve. `leaf_depths` is the sum of the depths of all leaves."""

    nodes: Records
    trees: Records
    inputs: Records
    ensembles: Records
    thresholds: Floats
    depth: int
    leaf_depths: int


def prepare_forest(
    ensembles: Sequence[tuple[Trees, Cutoff]], block: Ints, slot: Ints, offsets: Sequence[int] = (0,)
) -> Forest:
    """Join ensembles. Their inputs are numbered one after another, each ensemble's from its entry in `offsets`.

    `block[input]` is the block whose option decides the input, or -1; `slot[input]` is its row of values.
    """
    nodes = np.zeros(sum(len(form.nodes.input) for form, _ in ensembles), NODE)
    trees = np.zeros(sum(len(form.nodes.roots) for form, _ in ensembles), TREE)
    inputs, summaries = np.zeros(len(block), INPUT), np.zeros(len(ensembles), ENSEMBLE)
    inputs["block"], inputs["slot"] = block, slot
    first_node = first_tree = 0
    for index, ((form, cutoff), offset) in enumerate(zip(ensembles, offsets, strict=True)):
        given, splits = form.nodes, form.nodes.input >= 0
        part = nodes[first_node : first_node + len(splits)]
        part["input"], part["missing_left"] = np.where(splits, given.input + offset, -1), given.missing_left
        part["value"] = np.where(splits, given.value, cutoff.sign * given.value)
        part["left"], part["right"] = (np.where(splits, c + first_node, 0) for c in (given.left, given.right))
        inputs["ensemble"][given.input[splits] + offset] = index
        own = trees[first_tree : first_tree + len(given.roots)]
        own["root"], own["ensemble"] = given.roots + first_node, index
        own["worst"] = np.minimum.reduceat(np.where(splits, np.inf, part["value"]), given.roots)
        summaries[index] = (first_tree, first_tree + len(own), *_summary(form, cutoff))
        first_node, first_tree = first_node + len(part), first_tree + len(own)
    thresholds = _number_cuts(nodes, inputs)
    return Forest(nodes, trees, inputs, summaries, thresholds, *_depths(nodes, trees["root"]))


def _summary(form: Trees, cutoff: Cutoff) -> tuple[Any, ...]:
    """The fields of `ENSEMBLE` from `intercept` on."""
    leaves = np.where(form.nodes.input < 0, np.abs(form.nodes.value), 0.0)
    span = 4 * float(np.maximum.reduceat(leaves, form.nodes.roots).sum()) or 1.0
    intercept, bar = cutoff.sign * form.intercept, cutoff.sign * cutoff.value
    target = min(max((bar - form.rounding) * form.divisor - intercept, -span), span)
    if span + abs(intercept) < 2**23 and not (leaves % 1).any() and not intercept % 1:
        # Votes add up exactly, so a tie that loses can be ruled out by a whole vote.
        target = math.ceil(target)
        score = (intercept + target) / form.divisor
        target += score <= bar if cutoff.strict else score < bar
    single = form.precision == "float32"
    return intercept, form.divisor, bar, target - NOISE * span, span, cutoff.strict, single


def _number_cuts(nodes: Records, inputs: Records) -> Floats:
    """The distinct thresholds, sorted by input and then by value."""
    splits = np.flatnonzero(nodes["input"] >= 0)
    splits = splits[np.lexsort((nodes["value"][splits], nodes["input"][splits]))]
    reads, values = nodes["input"][splits], nodes["value"][splits]
    fresh = np.ones(len(splits), bool)
    fresh[1:] = (reads[1:] != reads[:-1]) | (values[1:] != values[:-1])
    nodes["cut"][splits] = np.cumsum(fresh) - 1
    bounds = reads[fresh].searchsorted(np.arange(len(inputs) + 1))
    inputs["first"], inputs["stop"] = bounds[:-1], bounds[1:]
    return np.array(values[fresh])


def _depths(nodes: Records, layer: Ints) -> tuple[int, int]:
    """The number of layers from the roots down, and the sum of the depths of all leaves."""
    depth = total = 0
    while len(layer):
        splits = layer[nodes["input"][layer] >= 0]
        total += depth * (len(layer) - len(splits))
        depth, layer = depth + 1, np.concatenate([nodes["left"][splits], nodes["right"][splits]])
    return depth, total


@inner
def child(node: Any, value: float) -> Any:
    """Where a split sends a value."""
    return node.left if value <= node.value or (value != value and node.missing_left) else node.right


@inner
def approves(ensemble: Any, leaves: Floats) -> bool:
    """The model's own verdict on one leaf per tree. It rises with every leaf, so it serves for bounds too."""
    total = ensemble.intercept
    for tree in range(ensemble.first, ensemble.stop):
        total += leaves[tree]
        if ensemble.single:
            total = np.float64(np.float32(total))
    score = total / ensemble.divisor
    return bool(score > ensemble.cutoff if ensemble.strict else score >= ensemble.cutoff)

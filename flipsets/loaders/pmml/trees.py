"""PMML's TreeModel. A row goes to the first child of a node that matches; this becomes two-way splits."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from flipsets import limits
from flipsets.errors import ModelError
from flipsets.loaders.assembly import Tree, ensemble, tree_model
from flipsets.loaders.columns import Column
from flipsets.loaders.pieces import results
from flipsets.loaders.pmml.elements import number, outline, parts, unsupported
from flipsets.loaders.pmml.fields import Fields
from flipsets.loaders.pmml.predicates import first_match, inequality, predicate
from flipsets.models import UNDEFINED, Classes, Levels, Link, Model

Labels = tuple[str, str]
Subtree = Callable[[], int]  # appends its nodes, and returns the index of its root


def read_tree(model: Element, fields: Fields) -> Model:
    """The score is a leaf's value or, for a classifier, its probability of the second class."""
    labels, columns = class_labels(model, fields), TreeColumns(fields)
    reader = TreeReader(model, columns, labels)
    result = tree_model(columns.columns, ensemble([reader.tree]))
    if labels is None:
        return result
    first, second = ([leaf.value for leaf in reader.leaves if leaf.label == label] for label in labels)
    highest, lowest = max(first, default=-1.0), min(second, default=2.0)
    # With costs or priors, a leaf's class need not follow from its probability.
    classes = (
        Classes(labels, cutoff=0.5 if highest <= 0.5 < lowest else highest) if highest < lowest else None
    )
    return replace(result, link=Link("identity"), classes=classes)


def class_labels(model: Element, fields: Fields) -> Labels | None:
    """The two classes of a tree or a forest; None for a regression."""
    if model.get("functionName") != "classification":
        return None
    named = {node.get("score") for node in model.iter("Node")}
    named |= {share.get("value") for share in model.iter("ScoreDistribution")}
    return fields.labels([label for label in named if label is not None])


class TreeColumns:
    """The active fields, then the columns that splits read. Each is made once, however many trees use it."""

    def __init__(self, fields: Fields) -> None:
        self.fields, self.columns = fields, list(fields.active.values())
        self._known: dict[Hashable, int] = {}

    def index(self, key: Hashable, make: Callable[[], Column]) -> int:
        if key not in self._known:
            self._known[key] = len(self.columns)
            self.columns.append(make())
        return self._known[key]


class Leaf(NamedTuple):
    value: float  # for a classifier, the probability of the second class
    label: str | None


class _Node(NamedTuple):
    input: int
    value: float
    left: int
    right: int
    missing_left: bool
    cover: float


class TreeReader:
    """Reads one TreeModel into `tree`. With `votes`, a leaf is worth 1 if it predicts the second class."""

    def __init__(
        self, model: Element, columns: TreeColumns, labels: Labels | None, votes: bool = False
    ) -> None:
        self._columns, self._fields, self._labels, self._votes = columns, columns.fields, labels, votes
        self._strategy = model.get("missingValueStrategy", "none")
        self._keeps_last = model.get("noTrueChildStrategy") == "returnLastPrediction"
        if self._strategy not in ("none", "defaultChild", "lastPrediction", "nullPrediction"):
            raise unsupported(f"missingValueStrategy {self._strategy}")
        (root,) = model.findall("Node")
        if parts(root)[0].tag != "True":
            raise unsupported("tree whose root has a condition")
        self._nodes: list[_Node] = []
        self.leaves: list[Leaf] = []
        self._add(root, 0)
        self.tree = Tree._make(map(np.array, zip(*self._nodes, strict=True)))

    def _add(self, node: Element, depth: int) -> int:
        """Append a subtree, and return the index of its root."""
        limits.check_limit("depth of a tree", depth, limits.TREE_DEPTH)
        if not (children := node.findall("Node")):
            return self._leaf(node)
        tests = [parts(child)[0] for child in children]
        # Where the children can be tried one by one, each may read its own field.
        always_predicts = tests[-1].tag == "True" or self._has_own_prediction(node)
        rejects = self._strategy == "nullPrediction" and all(t.get("operator") != "isMissing" for t in tests)
        if always_predicts and (self._strategy == "none" or rejects):
            return self._in_turn(node, children, depth)
        if self._is_two_way(tests) and self._strategy != "lastPrediction":
            first, second = (partial(self._add, child, depth + 1) for child in children)
            default = self._default_child(node, children)
            return self._test(tests[0], first, second, None if default is None else default == 0)
        return self._all_at_once(node, children, depth)

    def _has_own_prediction(self, node: Element) -> bool:
        """Whether a row that matches no child has a prediction."""
        return self._keeps_last and ("score" in node.attrib or node.find("ScoreDistribution") is not None)

    def _default_child(self, node: Element, children: list[Element]) -> int | None:
        ids, default = [child.get("id") for child in children], node.get("defaultChild", "")
        return ids.index(default) if self._strategy == "defaultChild" and default in ids else None

    def _is_two_way(self, tests: list[Element]) -> bool:
        """An inequality, and then its opposite or True."""
        if len(tests) != 2 or (first := inequality(self._fields, tests[0])) is None:
            return False
        return tests[1].tag == "True" or inequality(self._fields, tests[1]) == first.opposite()

    def _in_turn(self, node: Element, children: list[Element], depth: int) -> int:
        """A split for the first child, and on its other side the remaining children."""
        if not children:
            return self._leaf(node)
        limits.check_limit("depth of a tree", depth, limits.TREE_DEPTH)
        first = partial(self._add, children[0], depth + 1)
        rest = partial(self._in_turn, node, children[1:], depth + 1)
        return self._test(parts(children[0])[0], first, rest, False if self._strategy == "none" else None)

    def _test(self, element: Element, holds: Subtree, fails: Subtree, if_unknown: bool | None) -> int:
        """A split on a predicate. One that is unknown counts as `if_unknown`; None rejects the row."""
        if element.tag in ("True", "False"):
            return holds() if element.tag == "True" else fails()
        blank = UNDEFINED if if_unknown is None else np.nan
        if test := inequality(self._fields, element):  # on the field itself, so that thresholds move in bulk
            column = self._columns.index((test.field, blank), lambda: self._fields[test.field].fill(blank))
            sides = (holds, fails) if test.at_most else (fails, holds)
            return self._split(column, test.threshold, *sides, missing_left=if_unknown == test.at_most)
        column = self._columns.index((outline(element), blank), lambda: self._truth(element).fill(blank))
        return self._split(column, 0.5, fails, holds, missing_left=not if_unknown)

    def _truth(self, element: Element) -> Column:
        if isinstance(truth := predicate(self._fields, element), bool):
            raise unsupported("CompoundPredicate of constants")
        return truth

    def _all_at_once(self, node: Element, children: list[Element], depth: int) -> int:
        """Splits on one column that gives the position of the child. The children must read one field."""
        no_match, no_prediction, last_prediction = range(len(children), len(children) + 3)
        unknown = self._default_child(node, children)
        if unknown is None and self._strategy != "none":
            unknown = last_prediction if self._strategy == "lastPrediction" else no_prediction
        outcomes = [partial(self._add, child, depth + 1) for child in children] + [partial(self._leaf, node)]
        positions = {k: k for k in range(no_match + self._has_own_prediction(node))} | {
            last_prediction: no_match
        }
        chosen = first_match(self._fields, children, unknown)
        if isinstance(chosen, int):
            if chosen not in positions:
                raise ModelError("a node of the tree has no child that can match")
            return outcomes[chosen]()
        # Only a missing value or an unknown level may lack a prediction: it is then always invalid.
        shape = chosen.shape
        listed = shape.values.values() if isinstance(shape, Levels) else results(shape)[:-1]
        if any(outcome in listed for outcome in {no_match, no_prediction} - positions.keys()):
            place = f"{chosen.raw.name} at node {node.get('id')}"
            raise unsupported(f"tree with no prediction for some values of {place}")
        position = chosen.lookup(positions, UNDEFINED, UNDEFINED)
        reached = results(position.shape)
        subtrees = [(k, outcomes[k]) for k in np.unique(reached[np.isfinite(reached)]).astype(int).tolist()]
        return self._bisect(self._columns.index(position, lambda: position), subtrees)

    def _bisect(self, column: int, subtrees: list[tuple[int, partial[int]]]) -> int:
        """A balanced choice among subtrees, each listed with the column's value for it."""
        if len(subtrees) == 1:
            return subtrees[0][1]()
        half = len(subtrees) // 2
        left, right = (partial(self._bisect, column, side) for side in (subtrees[:half], subtrees[half:]))
        return self._split(column, subtrees[half][0] - 0.5, left, right, missing_left=False)

    def _split(self, column: int, threshold: float, left: Subtree, right: Subtree, missing_left: bool) -> int:
        index = len(self._nodes)
        self._nodes.append(_Node(column, threshold, -1, -1, missing_left, 0.0))
        low, high = left(), right()
        cover = self._nodes[low].cover + self._nodes[high].cover
        self._nodes[index] = _Node(column, threshold, low, high, missing_left, cover)
        return index

    def _leaf(self, node: Element) -> int:
        if node.find("Regression") is not None or node.find("DecisionTree") is not None:
            raise unsupported("tree with models in its leaves")
        leaf = (
            Leaf(number(node.get("score")), None) if self._labels is None else _class_leaf(node, self._labels)
        )
        self.leaves.append(leaf)
        value = float(leaf.label == self._labels[1]) if self._votes and self._labels else leaf.value
        own, *passed_on = (number(n.get("recordCount", "0")) for n in (node, *node.iterfind("Node")))
        self._nodes.append(_Node(-1, value, -1, -1, False, max(own - sum(passed_on), 0.0)))
        return len(self._nodes) - 1


def _class_leaf(node: Element, labels: Labels) -> Leaf:
    shares = {share.get("value"): share for share in node.iterfind("ScoreDistribution")}
    if not shares:
        return Leaf(float(node.attrib["score"] == labels[1]), node.attrib["score"])
    key = "probability" if all("probability" in share.attrib for share in shares.values()) else "recordCount"
    first, second = (number(shares[label].get(key)) if label in shares else 0.0 for label in labels)
    probability = second if key == "probability" else second / (first + second)
    return Leaf(probability, node.get("score", labels[second > first]))

"""PMML's TreeModel. A node with several children becomes a chain of two-way splits."""

from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

import numpy as np

from flipsets import limits
from flipsets.errors import ModelError
from flipsets.loaders.assembly import tree_model
from flipsets.loaders.columns import Column
from flipsets.loaders.pieces import results
from flipsets.loaders.pmml_fields import Fields, number, parts, unsupported
from flipsets.loaders.pmml_predicates import first_match, predicate
from flipsets.models import UNDEFINED, Classes, Levels, Link, Model, Trees
from flipsets.models.forms import join_trees


def read_tree(model: Element, fields: Fields) -> Model:
    """The score is a leaf's value or, for a classifier, its probability of the second class."""
    strategy = model.get("missingValueStrategy", "none")
    if strategy not in ("none", "defaultChild", "lastPrediction", "nullPrediction"):
        raise unsupported(f"missingValueStrategy {strategy}")
    (root,) = model.findall("Node")
    if predicate(fields, parts(root)[0]) is not True:
        raise unsupported("tree whose root has a condition")
    labels = None
    if model.get("functionName") == "classification":
        named = [
            part.get("value" if part.tag == "ScoreDistribution" else "score")
            for part in root.iter()
            if part.tag in ("Node", "ScoreDistribution")
        ]
        labels = fields.labels([label for label in dict.fromkeys(named) if label is not None])
    stops = model.get("noTrueChildStrategy") == "returnLastPrediction"
    builder = _Builder(fields, strategy, stops, labels, list(fields.active.values()))
    builder.add(root, 0)
    reads, value, left, right, cover = zip(*builder.nodes, strict=True)
    nodes = join_trees([(reads, value, left, right, [False] * len(reads))])
    result = tree_model(builder.columns, Trees(nodes, cover=np.array(cover) if all(cover) else None))
    if labels is None:
        return result
    first, second = ([p for label, p in builder.verdicts if label == wanted] for wanted in labels)
    highest, lowest = max(first, default=-1.0), min(second, default=2.0)
    # With costs or priors, a leaf's class need not follow from its probability.
    classes = (
        Classes(labels, cutoff=0.5 if highest <= 0.5 < lowest else highest) if highest < lowest else None
    )
    return replace(result, link=Link("identity"), classes=classes)


@dataclass
class _Builder:
    fields: Fields
    strategy: str
    stops: bool  # where no child matches, the node's own prediction stands
    labels: tuple[str, str] | None
    columns: list[Column]
    nodes: list[tuple[int, float, int, int, float]] = field(
        default_factory=list
    )  # input, value, left, right, cover
    verdicts: list[tuple[str | None, float]] = field(default_factory=list)

    def add(self, node: Element, depth: int) -> int:
        """Append a subtree, and return the index of its root."""
        limits.check_limit("depth of a tree", depth, limits.TREE_DEPTH)
        children = node.findall("Node")
        if not children:
            return self._leaf(node)
        own, null = len(children), len(children) + 1  # the outcomes after those that name a child
        unknown = {"none": None, "lastPrediction": own + 2, "nullPrediction": null}.get(self.strategy, null)
        ids = [child.get("id") for child in children]
        if self.strategy == "defaultChild" and node.get("defaultChild", "") in ids:
            unknown = ids.index(node.get("defaultChild"))
        chosen = first_match(self.fields, children, unknown)
        if isinstance(chosen, int):
            if chosen == own and not self.stops:
                raise ModelError("a node of the tree has no child that can match")
            return self._leaf(node) if chosen == own else self.add(children[chosen], depth + 1)
        outcomes = {k: k for k in range(own)} | {own + 2: own} | ({own: own} if self.stops else {})
        column = chosen.lookup(outcomes, UNDEFINED, UNDEFINED)
        self._require_prediction(node, chosen, own)
        self.columns.append(column)
        reached = results(column.shape)
        return self._chain(
            node,
            len(self.columns) - 1,
            sorted(set(reached[np.isfinite(reached)].astype(int).tolist())),
            depth,
        )

    def _require_prediction(self, node: Element, chosen: Column, no_match: int) -> None:
        """Only a missing value or an unknown level may lack a prediction: it is then always invalid."""
        shape = chosen.shape
        listed = shape.values.values() if isinstance(shape, Levels) else results(shape)[:-1]
        if no_match + 1 in listed or (not self.stops and no_match in listed):
            raise unsupported(
                f"tree with no prediction for some values of {chosen.raw.name} at node {node.get('id')}"
            )

    def _chain(self, node: Element, column: int, outcomes: list[int], depth: int) -> int:
        children = node.findall("Node")
        if len(outcomes) == 1:
            return (
                self.add(children[outcomes[0]], depth + 1)
                if outcomes[0] < len(children)
                else self._leaf(node)
            )
        index, half = len(self.nodes), len(outcomes) // 2
        self.nodes.append((column, outcomes[half] - 0.5, -1, -1, 0.0))
        left, right = (self._chain(node, column, side, depth) for side in (outcomes[:half], outcomes[half:]))
        self.nodes[index] = (
            column,
            outcomes[half] - 0.5,
            left,
            right,
            self.nodes[left][4] + self.nodes[right][4],
        )
        return index

    def _leaf(self, node: Element) -> int:
        if node.find("Regression") is not None or node.find("DecisionTree") is not None:
            raise unsupported("tree with models in its leaves")
        if self.labels is None:
            value = number(node.get("score"))
        else:
            shares = {part.get("value"): part for part in node.iterfind("ScoreDistribution")}
            key = (
                "probability"
                if all("probability" in part.attrib for part in shares.values())
                else "recordCount"
            )
            first, second = (
                number(shares[label].get(key)) if label in shares else 0.0 for label in self.labels
            )
            if not shares:
                first, second = (float(node.attrib["score"] == label) for label in self.labels)
            value = second if key == "probability" else second / (first + second)
            self.verdicts.append((node.get("score", self.labels[second > first]), value))
        self.nodes.append((-1, value, -1, -1, number(node.get("recordCount", "0"))))
        return len(self.nodes) - 1

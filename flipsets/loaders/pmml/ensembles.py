"""PMML's MiningModel: trees that are added, averaged or counted as votes, alone or chained into a link."""

import math
from dataclasses import replace
from typing import Literal
from xml.etree.ElementTree import Element

import numpy as np

from flipsets import limits
from flipsets.loaders.assembly import ensemble, tree_model
from flipsets.loaders.pmml.elements import number, parts, rescaling, unsupported
from flipsets.loaders.pmml.fields import Fields
from flipsets.loaders.pmml.regressions import read_regression
from flipsets.loaders.pmml.trees import TreeColumns, TreeReader, class_labels
from flipsets.models import MORE_LIKELY, Additive, Classes, Curve, Link, Model

_METHODS = {
    "regression": ("sum", "weightedSum", "average", "weightedAverage"),
    "classification": ("average", "weightedAverage", "majorityVote", "weightedMajorityVote"),
}
#: The attributes of a MiningField that change a value, each with the setting that changes nothing more.
_TREATMENTS = {
    "missingValueReplacement": None,
    "invalidValueReplacement": None,
    "invalidValueTreatment": "returnInvalid",
    "outliers": "asIs",
    "lowValue": None,
    "highValue": None,
}


def read_ensemble(model: Element, fields: Fields) -> Model:
    """The score of a forest of classifiers is its probability, and that of a chain its value before the link."""
    _require_one_schema(model)
    return _chain(model, fields) if _method(model) == "modelChain" else _trees(model, fields)


def _chain(model: Element, fields: Fields) -> Model:
    """Trees, and then a regression on their prediction alone, which is folded into their leaves."""
    stages = [stage for stage, _ in _segments(model)]
    if [stage.tag for stage in stages] != ["MiningModel", "RegressionModel"]:
        raise unsupported(f"modelChain of {', '.join(stage.tag for stage in stages)}")
    first, last = stages
    if first.get("functionName") != "regression" or rescaling(model) != (1, 0) or rescaling(last) != (1, 0):
        raise unsupported("modelChain that starts with a classifier, or is rescaled at its end")
    final = read_regression(last, fields.after(first))
    line, *others = (item.transform for item in final.inputs)
    if others or not (isinstance(line, Curve) and line.is_affine and isinstance(final.form, Additive)):
        raise unsupported("modelChain whose last model is not linear in the prediction of the first")
    trees = _trees(first, fields, line.slopes[0], line.offsets[0] + final.form.intercept)
    link = final.link and replace(final.link, precision=_precision(last))
    classes = final.classes and replace(MORE_LIKELY, labels=final.classes.labels, at_tie=final.classes.at_tie)
    return replace(trees, link=link, classes=classes)


def _trees(model: Element, fields: Fields, scale: float = 1.0, shift: float = 0.0) -> Model:
    """`scale * prediction + shift`, for an ensemble of trees."""
    method, segments = _method(model), _segments(model)
    if method not in _METHODS.get(model.get("functionName", ""), ()):
        raise unsupported(f"multipleModelMethod {method} for {model.get('functionName')}")
    limits.check_limit("trees in the model", len(segments), limits.TREES)
    weights, divisor = _weights(method, [weight for _, weight in segments])
    (factor, constant), precision = rescaling(model), _precision(model)
    labels, columns, trees = class_labels(model, fields), TreeColumns(fields), []
    for (member, _), weight in zip(segments, weights, strict=True):
        if member.tag != "TreeModel" or member.get("functionName") != model.get("functionName"):
            raise unsupported(f"{method} of a {member.tag} for {member.get('functionName')}")
        if rescaling(member) != (1, 0):
            raise unsupported("segment with rescaleFactor or rescaleConstant")
        tree = TreeReader(member, columns, labels, votes=method.endswith("Vote")).tree
        leaves = (scale * factor * weight * tree.value).astype(precision)
        trees.append(tree._replace(value=np.where(tree.input < 0, leaves, tree.value)))
    intercept = np.array((scale * constant + shift) * divisor, precision).item()
    result = tree_model(columns.columns, ensemble(trees, intercept, divisor, precision))
    if labels is None:
        return result
    # Engines settle a tied vote in their own ways, so a vote that could tie gives only a probability.
    may_tie = method == "weightedMajorityVote" or (method == "majorityVote" and len(trees) % 2 == 0)
    return replace(result, link=Link("identity"), classes=None if may_tie else Classes(labels, cutoff=0.5))


def _weights(method: str, stated: list[float]) -> tuple[list[float], float]:
    """Each tree's weight, and what their sum is divided by."""
    weights = stated if method.startswith("weighted") else [1.0] * len(stated)
    if method in ("sum", "weightedSum"):
        return weights, 1.0
    # A model's divisor is at least 1, and scaling by a power of two changes no rounding.
    power = 2.0 ** max(1 - math.frexp(sum(weights))[1], 0)
    return [weight * power for weight in weights], sum(weights) * power


def _method(model: Element) -> str:
    return model.findall("Segmentation")[0].attrib["multipleModelMethod"]


def _segments(model: Element) -> list[tuple[Element, float]]:
    """The model and the weight of each segment. Every segment must apply to every row."""
    segments = []
    for segment in model.iterfind("Segmentation/Segment"):
        condition, member, *others = parts(segment)
        if condition.tag != "True" or others:
            raise unsupported(f"segment {segment.get('id')} with a condition or a variable weight")
        segments.append((member, number(segment.get("weight", "1"))))
    return segments


def _precision(model: Element) -> Literal["float32", "float64"]:
    return "float32" if model.get("x-mathContext") == "float" else "float64"


def _require_one_schema(model: Element) -> None:
    """Fields are treated once, as the outer model says. A segment may only repeat that."""
    outer = {field.attrib["name"]: field.attrib for field in model.iterfind("MiningSchema/MiningField")}
    for field in model.iterfind("Segmentation//MiningField"):
        for key, neutral in _TREATMENTS.items():
            if field.get(key, neutral) not in (neutral, outer.get(field.attrib["name"], {}).get(key)):
                raise unsupported(f"segment with its own {key} for {field.get('name')}")

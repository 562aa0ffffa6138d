"""PMML: Scorecard, RegressionModel, GeneralRegressionModel and TreeModel. Entities are never expanded."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from flipsets.errors import ModelError
from flipsets.loaders.assembly import additive_model, formula_input
from flipsets.loaders.columns import Column, combine
from flipsets.loaders.options import Options
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.pmml_fields import Fields, number, parts, unsupported
from flipsets.loaders.pmml_predicates import first_match
from flipsets.loaders.pmml_trees import read_tree
from flipsets.loaders.tracing import operate
from flipsets.models import UNDEFINED, Additive, Classes, Link, Model
from flipsets.models.scorecards import Characteristic, ReasonCodes

Terms = list[tuple[Column, float]]
PREAMBLE = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")


def read_pmml(content: bytes, options: Options) -> Model:
    options.allow("a PMML file")
    try:
        root = fromstring(content)
    except DefusedXmlException:
        raise ModelError("the XML declares entities, which are never expanded: remove them") from None
    except ParseError as error:
        raise ModelError(f"not well-formed XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    models = [element for element in parts(root) if element.tag not in PREAMBLE]
    if root.tag != "PMML" or len(models) != 1:
        raise ModelError("expected a PMML document with one model")
    (model,) = models
    if model.tag not in _READERS:
        raise unsupported(model.tag)
    for target in model.iterfind("Targets/Target"):
        for key in sorted(target.attrib.keys() - {"field", "optype"}):
            raise unsupported(f"Target with {key}")
    if model.get("isScorable") == "false" or model.get("x-mathContext", "double") != "double":
        raise unsupported("model that is not scorable, or not in double precision")
    fields = Fields(root, model)
    # The file's decimals are the model: there is no library whose rounding to allow for.
    return replace(_READERS[model.tag](model, fields), noise=0.0, source=f"PMML {model.tag}")


def _scorecard(model: Element, fields: Fields) -> Model:
    inputs, reasons, codes = [], [], dict[str | None, int]()
    intercept = number(model.get("initialScore", "0"))
    for characteristic in model.iterfind("Characteristics/Characteristic"):
        attributes = characteristic.findall("Attribute")
        chosen = first_match(fields, attributes)
        if isinstance(chosen, int):
            chosen = next(iter(fields.active.values())).then(step_curve([], [chosen], chosen))
        inputs.append(
            formula_input(combine([chosen, *(_partial_score(a, chosen, fields) for a in attributes)], _pick))
        )
        named = [attribute.get("reasonCode", characteristic.get("reasonCode")) for attribute in attributes]
        baseline = characteristic.get("baselineScore", model.get("baselineScore"))
        if model.get("useReasonCodes", "true") == "true" and baseline is not None and None not in named:
            table = {position: codes.setdefault(code, len(codes)) for position, code in enumerate(named)}
            reasons.append(
                Characteristic(
                    len(inputs) - 1, number(baseline), chosen.lookup(table, UNDEFINED, UNDEFINED).shape
                )
            )
    above = model.get("reasonCodeAlgorithm") == "pointsAbove"
    own = ReasonCodes(tuple(map(str, codes)), tuple(reasons), above) if len(reasons) == len(inputs) else None
    inputs += [formula_input(column) for column, _ in _unread(fields, (item.feature for item in inputs))]
    return Model(tuple(inputs), Additive(intercept), None, None, reason_codes=own)


def _partial_score(attribute: Element, chosen: Column, fields: Fields) -> Column:
    formulas = [part for score in attribute.iterfind("ComplexPartialScore") for part in parts(score)]
    if formulas and formulas[0].tag != "Constant":
        return fields.expression(formulas[0]).fill(UNDEFINED)
    points = number(formulas[0].text if formulas else attribute.attrib["partialScore"])
    return chosen.then(step_curve([], [points], points))


def _pick(offsets: Any, slopes: Any) -> tuple[Any, Any]:
    """Row 0 says which of the later rows applies. Where none matches, the result is invalid."""
    matched, cells = offsets[0] < len(offsets) - 1, np.arange(offsets.shape[1])
    row = np.where(matched, offsets[0] + 1, 0).astype(int)
    return np.where(matched, offsets[row, cells], UNDEFINED), slopes[row, cells]


def _unread(fields: Fields, read: Iterable[str]) -> Terms:
    """An active field that no term reads adds nothing, but its invalid values still count."""
    known = set(read)
    return [
        (column.then(step_curve([], [0.0], 0.0)), 0.0)
        for name, column in fields.active.items()
        if name not in known
    ]


def _linear(fields: Fields, terms: Terms, intercept: float) -> Model:
    terms = terms + _unread(fields, (column.raw.name for column, _ in terms))
    return additive_model([column for column, _ in terms], [weight for _, weight in terms], intercept)


def _power(fields: Fields, name: str, exponent: str) -> Column:
    if fields.type(name) == "string":
        raise unsupported(f"text field {name} as a number")
    return operate(np.power, fields[name], number(exponent))


def _table(table: Element, fields: Fields, sign: float) -> Terms:
    terms = []
    for term in parts(table):
        if term.tag == "NumericPredictor":
            column = _power(fields, term.attrib["name"], term.get("exponent", "1"))
        elif term.tag == "CategoricalPredictor":
            column = fields.among(term.attrib["name"], [term.attrib["value"]]).fill(0.0)
        else:
            raise unsupported(f"{term.tag} (an interaction)")
        terms.append((column, sign * number(term.get("coefficient"))))
    return terms


def _regression(model: Element, fields: Fields) -> Model:
    tables, method = model.findall("RegressionTable"), model.get("normalizationMethod", "none")
    intercepts = [number(table.get("intercept")) for table in tables]
    if (
        model.get("functionName") == "regression"
        and len(tables) == 1
        and method in ("none", "logit", "softmax", "probit")
    ):
        link = None if method == "none" else Link("probit" if method == "probit" else "logit")
        return replace(_linear(fields, _table(tables[0], fields, 1.0), intercepts[0]), link=link)
    if len(tables) != 2 or method not in ("softmax", "logit", "probit", "none"):
        raise unsupported(f"RegressionModel with {len(tables)} tables and normalizationMethod {method}")
    own = [table.attrib["targetCategory"] for table in tables]
    labels = fields.labels(own)
    sign = 1.0 if own[0] == labels[1] else -1.0  # the first table gives its own category's probability
    terms, intercept = _table(tables[0], fields, sign), sign * intercepts[0]
    if method == "softmax":
        terms, intercept = terms + _table(tables[1], fields, -sign), intercept - sign * intercepts[1]
    link = Link("probit" if method == "probit" else "logit")
    if method == "none":
        link, intercept = Link("identity", knots=((0.0, 0.0), (1.0, 1.0))), intercept + (sign < 0)
    classes = Classes(labels, cutoff=0.5 if method == "none" else 0.0, at_tie=sign > 0)
    return replace(_linear(fields, terms, intercept), link=link, classes=classes)


def _general_regression(model: Element, fields: Fields) -> Model:
    kind = model.get("linkFunction" if model.get("modelType") == "generalizedLinear" else "modelType", "")
    links = {"logit": Link(), "multinomialLogistic": Link(), "probit": Link("probit")}
    offset = model.get("offsetVariable") or number(model.get("offsetValue", "0"))
    if (
        kind not in (*links, "identity", "regression", "generalLinear")
        or offset
        or model.find("FactorList/*/Matrix") is not None
    ):
        raise unsupported(f"GeneralRegressionModel of type {kind}, or with an offset or contrasts")
    factors = {factor.get("name") for factor in model.iterfind("FactorList/Predictor")}
    cells = [cell for cell in model.iterfind("ParamMatrix/PCell") if number(cell.get("beta"))]
    own = list(dict.fromkeys(cell.get("targetCategory", "") for cell in cells))
    labels = fields.labels(own) if model.get("functionName") == "classification" else None
    if len(own) != 1 or (labels and kind not in links):
        raise unsupported("GeneralRegressionModel without one set of parameters for one of two classes")
    sign, terms, intercepts = -1.0 if labels and own[0] == labels[0] else 1.0, [], []
    for cell in cells:
        weight = sign * number(cell.get("beta"))
        predictors = [
            p
            for p in model.iterfind("PPMatrix/PPCell")
            if p.get("parameterName") == cell.attrib["parameterName"]
        ]
        if len(predictors) > 1:
            raise unsupported(f"parameter {cell.get('parameterName')} (an interaction)")
        intercepts += [] if predictors else [weight]
        for predictor in predictors:
            name, value = predictor.attrib["predictorName"], predictor.attrib["value"]
            terms.append(
                (fields.among(name, [value]) if name in factors else _power(fields, name, value), weight)
            )
    linear = _linear(fields, terms, math.fsum(intercepts))
    return replace(linear, link=links.get(kind), classes=Classes(labels) if labels else None)


_READERS = {
    "Scorecard": _scorecard,
    "RegressionModel": _regression,
    "GeneralRegressionModel": _general_regression,
    "TreeModel": read_tree,
}

"""PMML's RegressionModel and GeneralRegressionModel, as additive models."""

import math
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from flipsets.loaders.assembly import additive_model
from flipsets.loaders.columns import Column
from flipsets.loaders.pmml.elements import number, parts, unsupported
from flipsets.loaders.pmml.fields import Fields
from flipsets.loaders.tracing import operate
from flipsets.models import Classes, Link, Model

Terms = list[tuple[Column, float]]  # each column with its coefficient


def read_regression(model: Element, fields: Fields) -> Model:
    """The score is the value before normalisation; for a classifier, it rises with the second class."""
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


def read_general_regression(model: Element, fields: Fields) -> Model:
    kind = model.get("linkFunction" if model.get("modelType") == "generalizedLinear" else "modelType", "")
    links = {"logit": Link(), "multinomialLogistic": Link(), "probit": Link("probit")}
    offset = model.get("offsetVariable") or number(model.get("offsetValue", "0"))
    if (
        kind not in (*links, "identity", "regression", "generalLinear")
        or offset
        or model.find("FactorList/*/Matrix") is not None
    ):
        raise unsupported(f"GeneralRegressionModel of type {kind}, or with an offset or contrasts")
    cells = [cell for cell in model.iterfind("ParamMatrix/PCell") if number(cell.get("beta"))]
    own = list(dict.fromkeys(cell.get("targetCategory", "") for cell in cells))
    labels = fields.labels(own) if model.get("functionName") == "classification" else None
    if len(own) != 1 or (labels and kind not in links):
        raise unsupported("GeneralRegressionModel without one set of parameters for one of two classes")
    sign, terms, intercepts = -1.0 if labels and own[0] == labels[0] else 1.0, [], []
    for cell in cells:
        weight, column = (
            sign * number(cell.get("beta")),
            _parameter(model, cell.attrib["parameterName"], fields),
        )
        if column is None:
            intercepts.append(weight)
        else:
            terms.append((column, weight))
    linear = _linear(fields, terms, math.fsum(intercepts))
    return replace(linear, link=links.get(kind), classes=Classes(labels) if labels else None)


def _parameter(model: Element, parameter: str, fields: Fields) -> Column | None:
    """What a parameter multiplies: a level of a factor, a power of a covariate, or None for the intercept."""
    predictors = [
        cell for cell in model.iterfind("PPMatrix/PPCell") if cell.get("parameterName") == parameter
    ]
    if len(predictors) > 1:
        raise unsupported(f"parameter {parameter} (an interaction)")
    if not predictors:
        return None
    name, value = predictors[0].attrib["predictorName"], predictors[0].attrib["value"]
    is_factor = any(factor.get("name") == name for factor in model.iterfind("FactorList/Predictor"))
    return fields.among(name, [value]) if is_factor else _power(fields, name, value)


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


def _power(fields: Fields, name: str, exponent: str) -> Column:
    if fields.type(name) == "string":
        raise unsupported(f"text field {name} as a number")
    return operate(np.power, fields[name], number(exponent))


def _linear(fields: Fields, terms: Terms, intercept: float) -> Model:
    terms = terms + [(column, 0.0) for column in fields.unread(column.raw.name for column, _ in terms)]
    return additive_model([column for column, _ in terms], [weight for _, weight in terms], intercept)

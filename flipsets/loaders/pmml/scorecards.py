"""PMML's Scorecard: each characteristic gives the points of its first attribute that matches."""

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from flipsets.loaders.assembly import formula_input
from flipsets.loaders.columns import Column, combine
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.pmml.elements import number, parts
from flipsets.loaders.pmml.fields import Fields
from flipsets.loaders.pmml.predicates import first_match
from flipsets.models import UNDEFINED, Additive, Model
from flipsets.models.scorecards import Characteristic, ReasonCodes


def read_scorecard(model: Element, fields: Fields) -> Model:
    """It keeps its reason codes only if every attribute has one, and every characteristic a baseline."""
    points, reasons, codes = list[Column](), [], dict[str | None, int]()
    for index, characteristic in enumerate(model.iterfind("Characteristics/Characteristic")):
        attributes = characteristic.findall("Attribute")
        chosen = first_match(fields, attributes)
        if isinstance(chosen, int):
            chosen = next(iter(fields.active.values())).then(step_curve([], [chosen], chosen))
        points.append(combine([chosen, *(_partial_score(a, chosen, fields) for a in attributes)], _pick))
        named = [attribute.get("reasonCode", characteristic.get("reasonCode")) for attribute in attributes]
        baseline = characteristic.get("baselineScore", model.get("baselineScore"))
        if model.get("useReasonCodes", "true") == "true" and baseline is not None and None not in named:
            table = {position: codes.setdefault(code, len(codes)) for position, code in enumerate(named)}
            code = chosen.lookup(table, UNDEFINED, UNDEFINED).shape
            reasons.append(Characteristic(index, number(baseline), code))
    above = model.get("reasonCodeAlgorithm") == "pointsAbove"
    own = ReasonCodes(tuple(map(str, codes)), tuple(reasons), above) if len(reasons) == len(points) else None
    inputs = tuple(map(formula_input, points + fields.unread(column.raw.name for column in points)))
    return Model(inputs, Additive(number(model.get("initialScore", "0"))), None, None, reason_codes=own)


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

"""PMML's fields and expressions, as columns."""

import math
import re
from xml.etree.ElementTree import Element

import numpy as np

from flipsets.errors import ModelError
from flipsets.loaders.columns import Column, Raw
from flipsets.loaders.floats import below
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.tracing import operate
from flipsets.models import UNDEFINED, Curve, Levels

FUNCTIONS: dict[str, np.ufunc] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "pow": np.power, "min": np.minimum,
    "max": np.maximum, "ln": np.log, "ln1p": np.log1p, "log10": np.log10, "sqrt": np.sqrt, "exp": np.exp,
    "abs": np.absolute,
}  # fmt: skip


def unsupported(what: str) -> ModelError:
    return ModelError(f"PMML {what!r:.80} is not supported")


def parts(element: Element) -> list[Element]:
    return [child for child in element if child.tag != "Extension"]


def number(text: str | None) -> float:
    value = float({"true": "1", "false": "0"}.get(text or "", text or ""))
    if not math.isfinite(value):
        raise ModelError(f"{text!r:.40} is not a finite number")
    return value


class Fields:
    """The model's active fields, and the fields derived from them.

    A text field is a `Levels` column that gives each level's number in `self.levels`, or -1 for another.
    """

    def __init__(self, root: Element, model: Element) -> None:
        self.declared = {field.attrib["name"]: field for field in root.iterfind("DataDictionary/DataField")}
        derived = [
            *root.iterfind("TransformationDictionary/DerivedField"),
            *model.iterfind("LocalTransformations/DerivedField"),
        ]
        self.derived = {field.attrib["name"]: field for field in derived}
        self.levels: dict[str, int] = {}
        self._named = _named_levels(root)
        mined = [
            f for f in model.iterfind("MiningSchema/MiningField") if f.get("usageType", "active") == "active"
        ]
        targets = [
            f
            for f in model.iterfind("MiningSchema/MiningField")
            if f.get("usageType") in ("target", "predicted")
        ]
        self._targets = [self.declared[field.attrib["name"]] for field in targets]
        self.active = {field.attrib["name"]: self._active(field) for field in mined}
        self._columns = dict(self.active)

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            if name not in self.derived:
                raise ModelError(f"the field {name!r:.60} is neither active nor derived")
            column = self.expression(parts(self.derived[name])[0], self.type(name))
            self._columns[name] = _as_float32(column) if self.type(name) == "float" else column
        return self._columns[name]

    def type(self, name: str) -> str:
        return (self.declared[name] if name in self.declared else self.derived[name]).get(
            "dataType", "double"
        )

    def labels(self, used: list[str]) -> tuple[str, str]:
        """The two classes, in the order of the data dictionary, or else sorted."""
        listed = [
            value.attrib["value"]
            for field in self._targets
            for value in field.iterfind("Value")
            if value.get("property", "valid") == "valid"
        ]
        labels = listed or sorted(used)
        if len(labels) != 2 or not set(used) <= set(labels):
            raise ModelError(f"the model must have exactly two classes, not {sorted({*labels, *used})!r:.80}")
        return labels[0], labels[1]

    def constant(self, text: str | None, kind: str) -> float:
        if kind == "string":
            return self.levels.setdefault(text or "", len(self.levels))
        return float(np.float32(number(text))) if kind == "float" else number(text)

    def _active(self, mined: Element) -> Column:
        """The field after its missing, invalid and outlying values have been treated."""
        name = mined.attrib["name"]
        field, kind, raw = self.declared[name], self.type(name), Raw(name)
        if kind not in ("string", "double", "float", "integer", "boolean"):
            raise unsupported(f"dataType {kind}")
        listed: dict[str, list[str]] = {"valid": [], "invalid": [], "missing": []}
        for value in field.iterfind("Value"):
            listed[value.get("property", "valid")].append(value.attrib["value"])
        treatment = mined.get("invalidValueTreatment", "returnInvalid")
        invalid = {"returnInvalid": UNDEFINED, "asMissing": math.nan, "asIs": None, "asValue": None}[
            treatment
        ]
        if "invalidValueReplacement" in mined.attrib:
            invalid = self.constant(mined.get("invalidValueReplacement"), kind)
        odd = dict.fromkeys(listed["missing"], math.nan) | dict.fromkeys(
            [] if invalid is None else listed["invalid"], invalid or 0.0
        )
        closed = invalid is not None and bool(listed["valid"])
        if kind == "string":
            known = listed["valid"] if closed else listed["valid"] + self._named.get(name, [])
            table = {level: self.constant(level, kind) for level in known} | odd
            column = Column(raw, Levels(table, invalid if closed and invalid is not None else -1.0, math.nan))
        else:
            column = _as_float32(Column(raw)) if kind == "float" else Column(raw)
            for text, result in odd.items():
                if re.fullmatch(r"[-+.\deE]+", text):  # NA and NaN are missing in any case
                    column = column.then(Curve(codes={self.constant(text, kind): result}, missing=math.nan))
            ranges = [_range(interval) for interval in field.iterfind("Interval")]
            if invalid is not None and closed and not ranges:
                column = column.lookup(
                    {(v := self.constant(text, kind)): v for text in listed["valid"]}, invalid, math.nan
                )
            elif invalid is not None and len(ranges) == 1:
                column = column.within(*ranges[0], outside=invalid)
            elif invalid is not None and ranges:
                raise unsupported(f"field {name} with several intervals")
        if (outliers := mined.get("outliers", "asIs")) != "asIs":
            low, high = number(mined.get("lowValue")), number(mined.get("highValue"))
            column = (
                column.clip(low, high)
                if outliers == "asExtremeValues"
                else column.within(below(low), high, math.nan)
            )
        if mined.get("missingValueTreatment") == "returnInvalid":
            return column.fill(UNDEFINED)
        stand_in = mined.get("missingValueReplacement")
        return column if stand_in is None else column.fill(self.constant(stand_in, kind))

    def among(self, name: str, texts: list[str]) -> Column:
        """1 where the field has one of these values."""
        return self[name].lookup({self.constant(text, self.type(name)): 1.0 for text in texts}, 0.0, math.nan)

    def expression(self, element: Element, kind: str = "double") -> Column:
        """`kind` is the data type of the result."""
        name, default = element.get("field", ""), element.get("defaultValue")
        otherwise, missing = (
            math.nan if text is None else self.constant(text, kind)
            for text in (default, element.get("mapMissingTo"))
        )
        if element.tag == "FieldRef":
            if (self.type(name) == "string") != (kind == "string"):
                raise unsupported(f"cast of {name} between text and number")
            column = self[name]
        elif element.tag == "NormDiscrete":
            column = self.among(name, [element.attrib["value"]])
        elif element.tag == "Apply" and default is None and kind in ("double", "float"):
            column = self._apply(element)
        elif element.tag == "Discretize":
            bins = [
                (*_range(b.findall("Interval")[0]), self.constant(b.get("binValue"), kind))
                for b in element.iterfind("DiscretizeBin")
            ]
            edges = sorted({end for low, high, _ in bins for end in (low, high) if math.isfinite(end)})
            values = [
                next((v for low, high, v in bins if low < x <= high), otherwise) for x in [*edges, math.inf]
            ]
            return self[name].then(step_curve(edges, values, missing))
        elif element.tag == "MapValues" and len(pairs := element.findall("FieldColumnPair")) == 1:
            name = pairs[0].attrib["field"]
            keys = (
                self.constant(text, self.type(name)) for text in _cells(element, pairs[0].attrib["column"])
            )
            outputs = (self.constant(text, kind) for text in _cells(element, element.attrib["outputColumn"]))
            table = dict(reversed([*zip(keys, outputs, strict=True)]))  # the first row that matches
            return self[name].lookup(table, otherwise, missing)
        else:
            raise unsupported(f"{element.tag} {element.get('function', '')}".strip())
        return column.fill(missing)

    def _apply(self, element: Element) -> Column:
        name, operands = element.attrib["function"], parts(element)
        constants = [number(operand.text) for operand in operands if operand.tag == "Constant"]
        variables = [operand for operand in operands if operand.tag != "Constant"]
        if name not in FUNCTIONS or len(variables) != 1 or len(operands) != FUNCTIONS[name].nin:
            raise unsupported(f"function {name} with these arguments")
        return operate(
            FUNCTIONS[name],
            self.expression(variables[0]),
            next(iter(constants), None),
            operands[0].tag == "Constant",
        )


def _cells(mapping: Element, column: str) -> list[str]:
    tag = column.rpartition(":")[2]
    return [cell.text or "" for cell in mapping.iterfind("InlineTable/row/*") if cell.tag == tag]


def _named_levels(root: Element) -> dict[str, list[str]]:
    """For each field, the texts that the document compares it with."""
    named: dict[str, list[str]] = {}
    copies = {
        f.get("name", ""): ref.get("field", "")
        for f in root.iter("DerivedField")
        for ref in f.iterfind("FieldRef")
    }
    for element in root.iter():
        name = element.get("field") or element.get("predictorName") or element.get("name") or ""
        texts = [element.attrib["value"]] if "value" in element.attrib else array(element.findtext("Array"))
        if element.tag == "MapValues":
            for pair in element.iterfind("FieldColumnPair"):
                name, texts = pair.attrib["field"], _cells(element, pair.attrib["column"])
        if name and texts:
            for _ in copies:
                name = copies.get(name, name)
            named.setdefault(name, []).extend(texts)
    return named


def _range(interval: Element) -> tuple[float, float]:
    """The interval as low < x <= high."""
    closure = interval.attrib["closure"]
    low = number(interval.get("leftMargin")) if "leftMargin" in interval.attrib else -math.inf
    high = number(interval.get("rightMargin")) if "rightMargin" in interval.attrib else math.inf
    is_open = closure.endswith("Open") and high < math.inf
    return float(below(low)) if closure.startswith("closed") else low, float(below(high)) if is_open else high


def array(text: str | None) -> list[str]:
    items = re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', text or "")
    return [word or quoted.replace('\\"', '"') for quoted, word in items]


def _as_float32(column: Column) -> Column:
    return column.affine(1.0, 0.0, lambda x: x.astype(np.float32))

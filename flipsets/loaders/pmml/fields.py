"""PMML's fields and expressions, as columns."""

import copy
import math
import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

import numpy as np

from flipsets.errors import ModelError
from flipsets.floats import below
from flipsets.loaders.columns import Column, Raw
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.pmml.elements import array, interval, number, outline, parts, table_column, unsupported
from flipsets.loaders.tracing import operate
from flipsets.models import UNDEFINED, Curve, Levels

_FUNCTIONS: dict[str, np.ufunc] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "pow": np.power, "min": np.minimum,
    "max": np.maximum, "ln": np.log, "ln1p": np.log1p, "log10": np.log10, "sqrt": np.sqrt, "exp": np.exp,
    "abs": np.absolute,
}  # fmt: skip
#: Below these a function's result is invalid, where NumPy's would pass for a missing value.
_LEAST_ARGUMENT = {"ln": 0.0, "ln1p": -1.0, "log10": 0.0, "sqrt": 0.0}
#: What an invalid value becomes under each treatment. None leaves it as it is.
_INVALID = {"returnInvalid": UNDEFINED, "asMissing": math.nan, "asIs": None, "asValue": None}


class Fields:
    """The model's active fields, and the fields derived from them.

    A text field is a `Levels` column that gives each level's number in `self.levels`, or -1 for another.
    """

    def __init__(self, root: Element, model: Element) -> None:
        self.declared = {field.attrib["name"]: field for field in root.iterfind("DataDictionary/DataField")}
        self.derived = _derived_fields(root, model)
        self.levels: dict[str, int] = {}
        self._named = _named_levels(root)
        mined = [(f, f.get("usageType", "active")) for f in model.iterfind("MiningSchema/MiningField")]
        self._targets = [
            self.declared[f.attrib["name"]] for f, use in mined if use in ("target", "predicted")
        ]
        self.active = {f.attrib["name"]: self._active(f) for f, use in mined if use == "active"}
        self._columns = dict(self.active)

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            if name not in self.derived:
                raise ModelError(f"the field {name!r:.60} is neither active nor derived")
            column = self.expression(parts(self.derived[name])[0], self.type(name))
            self._columns[name] = _as_float32(column) if self.type(name) == "float" else column
        return self._columns[name]

    def after(self, segment: Element) -> "Fields":
        """What the next model of a chain reads: the segment's prediction, and the outputs made from it."""
        later, prediction = copy.copy(self), Column(Raw("prediction"))
        later.derived, later.active = dict(self.derived), {}
        later._columns = {}
        for output in segment.iterfind("Output/OutputField"):
            name, feature = output.attrib["name"], output.get("feature", "predictedValue")
            if feature in ("predictedValue", "transformedValue"):
                later.derived[name] = output
            if feature == "predictedValue":
                later._columns[name] = prediction
        return later

    def type(self, name: str) -> str:
        field = self.declared[name] if name in self.declared else self.derived[name]
        return field.get("dataType", "double")

    def labels(self, used: list[str]) -> tuple[str, str]:
        """The two classes, in the order of the data dictionary, or else sorted."""
        labels = [label for field in self._targets for label in _values(field, "valid")] or sorted(used)
        if len(labels) != 2 or not set(used) <= set(labels):
            raise ModelError(f"the model must have exactly two classes, not {sorted({*labels, *used})!r:.80}")
        return labels[0], labels[1]

    def constant(self, text: str | None, kind: str) -> float:
        if kind == "string":
            return self.levels.setdefault(text or "", len(self.levels))
        return float(np.float32(number(text))) if kind == "float" else number(text)

    def among(self, name: str, texts: list[str]) -> Column:
        """1 where the field has one of these values."""
        return self[name].lookup({self.constant(text, self.type(name)): 1.0 for text in texts}, 0.0, math.nan)

    def unread(self, read: Iterable[str]) -> list[Column]:
        """An active field that no term reads adds nothing, but its invalid values still count."""
        known = set(read)
        return [column.zeroed() for name, column in self.active.items() if name not in known]

    def _active(self, mined: Element) -> Column:
        """The field after its invalid, outlying and missing values have been treated, in that order."""
        name = mined.attrib["name"]
        if (kind := self.type(name)) not in ("string", "double", "float", "integer", "boolean"):
            raise unsupported(f"dataType {kind}")
        invalid = _INVALID[mined.get("invalidValueTreatment", "returnInvalid")]
        if "invalidValueReplacement" in mined.attrib:
            invalid = self.constant(mined.get("invalidValueReplacement"), kind)
        replaced = dict.fromkeys(_values(self.declared[name], "missing"), math.nan)
        if invalid is not None:
            replaced |= dict.fromkeys(_values(self.declared[name], "invalid"), invalid)
        column = (self._text if kind == "string" else self._number)(name, replaced, invalid)
        if (outliers := mined.get("outliers", "asIs")) != "asIs":
            low, high = number(mined.get("lowValue")), number(mined.get("highValue"))
            is_clipped = outliers == "asExtremeValues"
            column = column.clip(low, high) if is_clipped else column.within(below(low), high, math.nan)
        if mined.get("missingValueTreatment") == "returnInvalid":
            return column.fill(UNDEFINED)
        filling = mined.get("missingValueReplacement")
        if kind == "string":
            constant = [filling] if filling and mined.get("missingValueTreatment") == "asValue" else []
            column.raw.stand_ins = (*_values(self.declared[name], "missing"), *constant)
        return column if filling is None else column.fill(self.constant(filling, kind))

    def _text(self, name: str, replaced: dict[str, float], invalid: float | None) -> Column:
        levels, other = _values(self.declared[name], "valid"), invalid
        if other is None or not levels:  # any level is valid
            levels, other = levels + self._named.get(name, []), -1.0
        table = {level: self.constant(level, "string") for level in levels} | replaced
        return Column(Raw(name), Levels(table, other, math.nan))

    def _number(self, name: str, replaced: dict[str, float], invalid: float | None) -> Column:
        field, kind = self.declared[name], self.type(name)
        column = _as_float32(Column(Raw(name))) if kind == "float" else Column(Raw(name))
        for text, result in replaced.items():
            if re.fullmatch(r"[-+.\deE]+", text):  # NA and NaN are missing in any case
                column = column.then(Curve(codes={self.constant(text, kind): result}, missing=math.nan))
        ranges = [interval(element) for element in field.iterfind("Interval")]
        if invalid is None:
            return column
        if len(ranges) > 1:
            raise unsupported(f"field {name} with several intervals")
        if ranges:
            return column.within(*ranges[0], outside=invalid)
        valid = [self.constant(text, kind) for text in _values(field, "valid")]
        return column.lookup({value: value for value in valid}, invalid, math.nan) if valid else column

    def expression(self, element: Element, kind: str = "double") -> Column:
        """`kind` is the data type of the result."""
        name, default = element.get("field", ""), element.get("defaultValue")
        otherwise, missing = (
            math.nan if text is None else self.constant(text, kind)
            for text in (default, element.get("mapMissingTo"))
        )
        if element.tag == "FieldRef":
            column, given = self[name], self.type(name)
            if given != kind and (given == "string" or kind not in ("double", "float")):
                raise unsupported(f"cast of {name} from {given} to {kind}")
            return column.fill(missing)
        if element.tag == "NormDiscrete":
            return self.among(name, [element.attrib["value"]]).fill(missing)
        if element.tag == "Apply" and default is None and kind in ("double", "float"):
            return self._apply(element).fill(missing)
        if element.tag == "Discretize":
            return self[name].then(self._bins(element, kind, otherwise, missing))
        if element.tag == "MapValues" and len(pairs := element.findall("FieldColumnPair")) == 1:
            name = pairs[0].attrib["field"]
            keys = (
                self.constant(t, self.type(name)) for t in table_column(element, pairs[0].attrib["column"])
            )
            outputs = (self.constant(t, kind) for t in table_column(element, element.attrib["outputColumn"]))
            table = dict(reversed([*zip(keys, outputs, strict=True)]))  # the first row that matches
            return self[name].lookup(table, otherwise, missing)
        raise unsupported(f"{element.tag} {element.get('function', '')}".strip())

    def _bins(self, element: Element, kind: str, otherwise: float, missing: float) -> Curve:
        """The value of the first bin that holds a number."""
        bins = [
            (*interval(part.findall("Interval")[0]), self.constant(part.get("binValue"), kind))
            for part in element.iterfind("DiscretizeBin")
        ]
        edges = sorted({end for low, high, _ in bins for end in (low, high) if math.isfinite(end)})
        values = [
            next((v for low, high, v in bins if low < x <= high), otherwise) for x in [*edges, math.inf]
        ]
        return step_curve(edges, values, missing)

    def _apply(self, element: Element) -> Column:
        """A function of one field, and of at most one constant."""
        name, operands = element.attrib["function"], parts(element)
        constants = [
            self.constant(o.text, o.get("dataType", "double")) for o in operands if o.tag == "Constant"
        ]
        variables = [operand for operand in operands if operand.tag != "Constant"]
        if name not in _FUNCTIONS or len(variables) != 1 or len(operands) != _FUNCTIONS[name].nin:
            raise unsupported(f"function {name} with these arguments")
        column = self.expression(variables[0])
        if name in _LEAST_ARGUMENT:
            column = column.within(below(_LEAST_ARGUMENT[name]), math.inf)
        if (kind := self._type_of(element)) == "integer" and name == "/":
            raise unsupported("division of an integer by an integer")
        column = operate(_FUNCTIONS[name], column, next(iter(constants), None), operands[0].tag == "Constant")
        return _as_float32(column) if kind == "float" else column

    def _type_of(self, element: Element) -> str:
        """Arithmetic is done in the widest type among its operands."""
        if element.tag == "FieldRef":
            return self.type(element.attrib["field"])
        if element.tag == "Constant":
            is_whole = re.fullmatch(r"\s*[-+]?\d+\s*", element.text or "")
            return element.get("dataType", "integer" if is_whole else "double")
        if element.get("function") not in ("+", "-", "*", "/", "min", "max", "abs"):
            return "double"
        kinds = {self._type_of(operand) for operand in parts(element)}
        return "integer" if kinds == {"integer"} else "float" if kinds <= {"integer", "float"} else "double"


def _values(field: Element, wanted: str) -> list[str]:
    """The values that a field lists as valid, as invalid or as missing."""
    return [v.attrib["value"] for v in field.iterfind("Value") if v.get("property", "valid") == wanted]


def _derived_fields(root: Element, model: Element) -> dict[str, Element]:
    """Those of the document, of the model and of its segments, as one scope."""
    fields: dict[str, Element] = {}
    shared = root.findall("TransformationDictionary/DerivedField")
    for field in [*shared, *model.iterfind(".//LocalTransformations/DerivedField")]:
        first = fields.setdefault(field.attrib["name"], field)
        if first is not field and outline(first) != outline(field):
            raise unsupported(f"field {field.get('name')} with two definitions")
    return fields


def _named_levels(root: Element) -> dict[str, list[str]]:
    """For each field, the texts that the document compares it with."""
    named: dict[str, list[str]] = {}
    for element in root.iter():
        if element.tag == "MapValues":
            for pair in element.iterfind("FieldColumnPair"):
                named.setdefault(pair.attrib["field"], []).extend(
                    table_column(element, pair.attrib["column"])
                )
        elif name := element.get("field") or element.get("predictorName") or element.get("name"):
            texts = (
                [element.attrib["value"]] if "value" in element.attrib else array(element.findtext("Array"))
            )
            named.setdefault(name, []).extend(texts)
    copies = {
        f.attrib["name"]: r.get("field", "")
        for f in root.iter("DerivedField")
        for r in f.iterfind("FieldRef")
    }
    for name in filter(named.__contains__, copies):
        source = name
        for _ in copies:  # enough steps for any chain of copies, and an end to a cycle
            source = copies.get(source, source)
        named[source] = named.get(source, []) + named[name]
    return named


def _as_float32(column: Column) -> Column:
    return column.affine(1.0, 0.0, lambda x: x.astype(np.float32))

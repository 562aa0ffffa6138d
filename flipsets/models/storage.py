"""The project's own JSON form of a model. docs/models.md describes it field by field.

Wherever an input gives a result, `null` means that the model rejects the value, and "missing" that a missing
value is passed on to the trees. A tree's children are indices into that tree's own arrays.
"""

import math
from dataclasses import asdict
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, ValidationError

from flipsets.errors import ModelError
from flipsets.models.forms import Additive, Form, Network, Trees, join_trees
from flipsets.models.inputs import UNDEFINED, Curve, Input, Levels
from flipsets.models.model import Classes, Link, Model
from flipsets.models.scorecards import Characteristic, ReasonCodes, SpecialBin
from flipsets.models.validation import checked

FORMAT, VERSION = "flipsets-model", 1


def model_to_json(model: Model) -> dict[str, Any]:
    """Everything but the library's original object, as strict JSON."""
    link, classes = model.link, model.classes
    document = {
        "format": FORMAT,
        "version": VERSION,
        "source": model.source,
        "inputs": [{"feature": item.feature, **_write_transform(item.transform)} for item in model.inputs],
        "form": _write_form(model.form),
        "link": link
        and {**asdict(link), "knots": [*map(list, link.knots)], "platt": link.platt and [*link.platt]},
        "classes": classes and {**asdict(classes), "labels": list(classes.labels)},
        "noise": model.noise,
    }
    if model.special_bins:
        bins = model.special_bins.items()
        document["special_bins"] = {name: {**asdict(b), "codes": list(b.codes)} for name, b in bins}
    if model.stand_ins:
        document["stand_ins"] = {name: list(levels) for name, levels in model.stand_ins.items()}
    if reasons := model.reason_codes:
        parts = [
            {"input": part.input, "baseline": part.baseline, "code": _write_transform(part.code)}
            for part in reasons.characteristics
        ]
        codes = list(reasons.codes)
        document["reason_codes"] = {"codes": codes, "characteristics": parts, "above": reasons.above}
    return document


def model_from_json(document: Any) -> Model:
    """The model that `model_to_json` wrote, validated in full."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelError(f'not a Flipsets model: expected "format": "{FORMAT}"')
    if document.get("version") != VERSION:
        raise ModelError(
            f"the model has format version {document.get('version')!r:.20}, and this release reads version "
            f"{VERSION}: upgrade Flipsets"
        )
    try:
        return checked(_Model.model_validate(document).read())
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ModelError(f"not a valid model: {place!r:.100}: {first['msg']!r:.200}") from None


def _write_result(result: float) -> float | str | None:
    return "missing" if math.isnan(result) else None if result == UNDEFINED else float(result)


def _read_result(result: float | str | None) -> float:
    return math.nan if isinstance(result, str) else UNDEFINED if result is None else result


def _write_transform(transform: Curve | Levels) -> dict[str, Any]:
    missing = _write_result(transform.missing)
    if isinstance(transform, Levels):
        values = {level: _write_result(result) for level, result in transform.values.items()}
        return {
            "type": "levels",
            "values": values,
            "other": _write_result(transform.other),
            "missing": missing,
        }
    return {
        "type": "curve",
        "edges": list(map(float, transform.edges)),
        "offsets": list(map(_write_result, transform.offsets)),
        "slopes": list(map(float, transform.slopes)),
        "function": transform.function,
        "codes": [[float(code), _write_result(result)] for code, result in transform.codes.items()],
        "missing": missing,
        "blur": transform.blur,
    }


def _write_form(form: Form) -> dict[str, Any]:
    if isinstance(form, Additive):
        return {"type": "additive", "intercept": form.intercept}
    if isinstance(form, Network):
        return {
            "type": "network",
            "layers": [{"weights": w.tolist(), "biases": b.tolist()} for w, b in form.layers],
        }
    nodes, trees = form.nodes, []
    for start, end in zip(nodes.roots, [*nodes.roots[1:], len(nodes.input)], strict=True):
        is_split = nodes.input[start:end] >= 0
        tree = {
            "input": nodes.input[start:end].tolist(),
            "value": nodes.value[start:end].tolist(),
            "left": np.where(is_split, nodes.left[start:end] - start, -1).tolist(),
            "right": np.where(is_split, nodes.right[start:end] - start, -1).tolist(),
            "missing_left": nodes.missing_left[start:end].tolist(),
        }
        trees.append(tree if form.cover is None else {**tree, "cover": form.cover[start:end].tolist()})
    sums = {"intercept": form.intercept, "divisor": form.divisor, "precision": form.precision}
    return {"type": "trees", **sums, "trees": trees}


Result = StrictFloat | Literal["missing"] | None
Index = Annotated[int, Field(strict=True, ge=-1, lt=2**31)]
Precision = Literal["float32", "float64"]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class _Curve(_Part):
    type: Literal["curve"]
    feature: str = ""
    edges: tuple[StrictFloat, ...]
    offsets: list[Result]
    slopes: tuple[StrictFloat, ...]
    function: str | None
    codes: list[tuple[StrictFloat, Result]]
    missing: Result
    blur: StrictFloat

    def read(self) -> Curve:
        offsets = tuple(map(_read_result, self.offsets))
        codes = {code: _read_result(result) for code, result in self.codes}
        return Curve(
            self.edges, offsets, self.slopes, self.function, codes, _read_result(self.missing), self.blur
        )


class _Levels(_Part):
    type: Literal["levels"]
    feature: str = ""
    values: dict[str, Result]
    other: Result
    missing: Result

    def read(self) -> Levels:
        values = {level: _read_result(result) for level, result in self.values.items()}
        return Levels(values, _read_result(self.other), _read_result(self.missing))


_Transform = Annotated[_Curve | _Levels, Field(discriminator="type")]


class _Additive(_Part):
    type: Literal["additive"]
    intercept: StrictFloat

    def read(self) -> Additive:
        return Additive(self.intercept)


class _Tree(_Part):
    input: list[Index]
    value: list[StrictFloat]
    left: list[Index]
    right: list[Index]
    missing_left: list[StrictBool]
    cover: list[StrictFloat] = []


class _Trees(_Part):
    type: Literal["trees"]
    intercept: StrictFloat
    divisor: StrictFloat
    precision: Precision
    trees: list[_Tree]

    def read(self) -> Trees:
        nodes = join_trees([(t.input, t.value, t.left, t.right, t.missing_left) for t in self.trees])
        cover = np.array([weight for tree in self.trees for weight in tree.cover])
        return Trees(nodes, self.intercept, self.divisor, self.precision, cover if len(cover) else None)


class _Layer(_Part):
    weights: list[list[StrictFloat]]
    biases: list[StrictFloat]


class _Network(_Part):
    type: Literal["network"]
    layers: list[_Layer]

    def read(self) -> Network:
        if any(len(row) != len(layer.biases) for layer in self.layers for row in layer.weights):
            raise ModelError("not a valid model: a layer has the wrong shape")
        return Network(tuple((np.array(layer.weights), np.array(layer.biases)) for layer in self.layers))


class _Characteristic(_Part):
    input: Index
    baseline: StrictFloat
    code: _Transform


class _ReasonCodes(_Part):
    codes: tuple[str, ...]
    characteristics: list[_Characteristic]
    above: StrictBool

    def read(self) -> ReasonCodes:
        parts = (Characteristic(part.input, part.baseline, part.code.read()) for part in self.characteristics)
        return ReasonCodes(self.codes, tuple(parts), self.above)


class _Model(_Part):
    format: str
    version: int
    source: str
    inputs: list[_Transform]
    form: Annotated[_Additive | _Trees | _Network, Field(discriminator="type")]
    link: Link | None
    classes: Classes | None
    noise: StrictFloat
    special_bins: dict[str, SpecialBin] = {}
    reason_codes: _ReasonCodes | None = None
    stand_ins: dict[str, tuple[str, ...]] = {}

    def read(self) -> Model:
        return Model(
            tuple(Input(item.feature, item.read()) for item in self.inputs),
            self.form.read(),
            self.link,
            self.classes,
            self.noise,
            self.source,
            special_bins=self.special_bins,
            reason_codes=self.reason_codes.read() if self.reason_codes else None,
            stand_ins=self.stand_ins,
        )

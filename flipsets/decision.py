"""The lender's decision: a cut-off on the model's score, knock-out rules, and how robust an action must be."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Field, WithJsonSchema

from flipsets.actions.expressions import parse_comparison
from flipsets.errors import FlipsetsError, ProblemError, suggest
from flipsets.floats import above, last_alike
from flipsets.models import Additive, Curve, Link, Model, Quantity, Trees
from flipsets.spec import NonNegative, Spec

_CONDITION = re.compile(r"\s*(score|probability|class)\s*(<=|>=|==|!=|<|>)\s*(.*?)\s*", re.DOTALL)
_EXAMPLES = '"score >= 5", "probability < 0.2" or "class == good"'
_FARTHEST = 1e300


class Robust(Spec):
    """The `[robust]` table: what an action must survive. Today's decision is not affected."""

    threshold: NonNegative = Field(default=0.0, description="How far the cut-off may move, in its own units.")
    coefficients: dict[str, NonNegative] = Field(default={}, description="How far each coefficient may move.")
    relative: NonNegative = Field(default=0.0, description="The share by which every term may move.")
    intercept: NonNegative = 0.0
    models: tuple[Annotated[Any, WithJsonSchema({"type": ["string", "object"]})], ...] = Field(
        default=(), description="Other models that must approve too."
    )

    @property
    def has_box(self) -> bool:
        return bool(self.coefficients or self.relative or self.intercept)


@dataclass(frozen=True)
class Cutoff:
    """Approval in terms of the score: `sign * (score - value) >= 0`, or `> 0` if strict."""

    sign: int
    value: float
    strict: bool


@dataclass(frozen=True)
class Decision:
    """The parsed `approve`: one condition on the model, and any knock-out rules."""

    condition: str
    quantity: Quantity
    operator: str
    value: str
    knock_outs: tuple[str, ...]

    @classmethod
    def parse(cls, approve: str | Sequence[str]) -> "Decision":
        texts = [approve] if isinstance(approve, str) else approve
        if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
            raise ProblemError(f"approve: expected a condition such as {_EXAMPLES}, got {approve!r}")
        matches = [match for text in texts if (match := _CONDITION.fullmatch(text))]
        if len(matches) != 1:
            raise ProblemError(
                f"approve: expected exactly one condition on the model, such as {_EXAMPLES}; got {approve!r}"
            )
        quantity, operator, value = matches[0].groups()
        if (quantity == "class") != (operator in ("==", "!=")):
            raise ProblemError(f"approve: {quantity} cannot be compared with {operator}; write {_EXAMPLES}")
        knock_outs = tuple(text for text in texts if text != matches[0].string)
        try:
            for text in knock_outs:
                parse_comparison(text)
        except FlipsetsError as error:
            raise ProblemError(f"approve: {error}") from None
        return cls(matches[0].string, cast(Quantity, quantity), operator, value, knock_outs)

    @property
    def conditions(self) -> tuple[str, ...]:
        return (self.condition, *self.knock_outs)

    def threshold(self, model: Model) -> tuple[Quantity, Cutoff]:
        """The condition as a cut-off on the score or on the probability."""
        if self.quantity != "class":
            try:
                value = float(self.value)
            except ValueError:
                value = math.nan
            if not math.isfinite(value) or (self.quantity == "probability" and not 0 <= value <= 1):
                wanted = "a number" if self.quantity == "score" else "a number from 0 to 1"
                raise ProblemError(
                    f"approve: {self.quantity} must be compared with {wanted}, got {self.value!r}"
                )
            return self.quantity, Cutoff(1 if ">" in self.operator else -1, value, "=" not in self.operator)
        if (classes := model.classes) is None:
            raise ProblemError("approve: this model predicts no class; compare its score instead")
        labels = [_label(label) for label in classes.labels]
        if (label := _label(self.value.strip("\"'"))) not in labels:
            raise ProblemError(
                f"approve: the model has no class {self.value!r}; {suggest(self.value, classes.labels)}"
            )
        second = (label == labels[1]) == (self.operator == "==")
        return classes.quantity, Cutoff(1 if second else -1, classes.cutoff, classes.at_tie != second)

    def accepts(self, model: Model, answers: Any) -> Any:
        """Where a library's own scores, probabilities or class indices are approved."""
        stated = self.threshold(model)[1]
        if self.quantity == "class":
            return (answers == 1) == (stated.sign > 0)
        slack = stated.sign * (answers.astype(float) - stated.value)
        return slack > 0 if stated.strict else slack >= 0

    def cutoff(self, model: Model, shift: float = 0.0) -> Cutoff:
        """The cut-off on `model`'s score, after the threshold has been made harder by `shift`."""
        quantity, stated = self.threshold(model)
        value = float(f"{stated.value + stated.sign * shift:.15g}") if shift else stated.value
        if quantity == "score":
            return Cutoff(stated.sign, value, stated.strict)
        if model.link is None:
            raise ProblemError("approve: this model gives no probability; compare its score instead")
        return _invert(model.link, Cutoff(stated.sign, value, stated.strict), isinstance(model.form, Trees))


def _label(text: str) -> float | str:
    """Class labels 1, 1.0 and True are the same."""
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text


def _invert(link: Link, probability: Cutoff, float_score: bool) -> Cutoff:
    """The last float64 score whose probability is approved."""

    def approved(score: float) -> bool:
        slack = probability.sign * (link(score) - probability.value)
        return slack > 0 if probability.strict else slack >= 0

    sign = probability.sign * (1 if link(_FARTHEST) >= link(-_FARTHEST) else -1)
    if not float_score and link == Link(link.kind) and link(0.0) == probability.value:
        return Cutoff(sign, 0.0, probability.strict)  # logit(1/2) is exactly 0
    first = -_FARTHEST
    if not approved(sign * first):
        ends = np.array([-_FARTHEST]), np.array([_FARTHEST])
        (first,) = last_alike(lambda scores: np.array([approved(sign * scores[0])]), *ends)
    return Cutoff(sign, sign * float(above(first)), strict=False)


def check_box(robust: Robust, models: Sequence[Model]) -> None:
    """A box of coefficients needs coefficients."""
    if robust.has_box and not all(isinstance(model.form, Additive) for model in models):
        raise ProblemError("robust: only an additive model has coefficients; use threshold or models instead")
    linear = [i.feature for i in models[0].inputs if isinstance(i.transform, Curve) and i.transform.is_affine]
    for name in robust.coefficients:
        if name not in linear:
            raise ProblemError(
                f"robust.coefficients: {name!r} has no linear coefficient; {suggest(name, linear)}"
            )

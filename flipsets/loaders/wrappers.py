"""What scikit-learn puts around an estimator: pipelines, searches, thresholds and calibration."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from flipsets.errors import ModelError
from flipsets.floats import last_alike
from flipsets.models import MORE_LIKELY, Additive, Classes, Link, Model


@dataclass
class Unwrapped:
    """The final estimator, the transformers before it, and each wrapper's change, outermost first."""

    final: Any
    steps: list[Any] = field(default_factory=list)
    adjustments: list[Callable[[Model], Model]] = field(default_factory=list)


def package_of(value: Any) -> str:
    """The top-level package that defines the value's own class, so that a user's subclass is told apart."""
    return type(value).__module__.partition(".")[0]


def unwrap(source: Any) -> Unwrapped:
    parts = Unwrapped(source)
    while package_of(outer := parts.final) in ("sklearn", "imblearn"):
        name = type(outer).__name__
        if name == "Pipeline":
            *steps, parts.final = (step for _, step in outer.steps)
            # A sampler acts only in training.
            parts.steps += [
                s for s in steps if not isinstance(s, str | None) and not hasattr(s, "fit_resample")
            ]
        elif name.endswith("SearchCV"):
            parts.final = outer.best_estimator_
        elif name == "FrozenEstimator":
            parts.final = outer.estimator
        elif name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
            parts.final = getattr(outer, "estimator_", outer.estimator)
            parts.adjustments.append(partial(_threshold, outer, parts.final))
        elif name == "CalibratedClassifierCV":
            if (count := len(outer.calibrated_classifiers_)) != 1:
                method = " (and method='isotonic', for trees or a network)" if calibrates_logits() else ""
                raise ModelError(
                    f"CalibratedClassifierCV averages the probabilities of {count} models, which cannot be "
                    f"read exactly: fit it again with ensemble=False{method}"
                )
            parts.final = outer.calibrated_classifiers_[0].estimator
            parts.adjustments.append(partial(_calibrate, outer.calibrated_classifiers_[0]))
        else:
            break
    return parts


def _threshold(wrapper: Any, inner: Any, model: Model) -> Model:
    """The positive label is predicted when its probability, or its margin, is at or above the threshold."""
    by_margin = wrapper.response_method == "decision_function" or not hasattr(inner, "predict_proba")
    if hasattr(wrapper, "best_threshold_"):
        threshold, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        threshold, positive = wrapper.threshold, wrapper.pos_label
    if isinstance(threshold, str):
        threshold = 0.0 if by_margin else 0.5
    is_second = positive is None or bool(positive == wrapper.classes_[1])
    if by_margin:
        return replace(
            model, classes=Classes(cutoff=float(threshold if is_second else -threshold), at_tie=is_second)
        )
    number = model.link.precision if model.link and not model.link.platt else "float64"

    def predicts_second(probability: Any) -> Any:
        own = probability.astype(number)
        return own >= threshold if is_second else ~(1 - own >= threshold)

    cutoff = float(threshold)
    if not is_second or number == "float32":
        cutoff = float(last_alike(predicts_second, np.array([-1.0]), np.array([2.0]))[0])
    at_tie = bool(predicts_second(np.array([cutoff]))[0])
    return replace(model, classes=Classes(quantity="probability", cutoff=cutoff, at_tie=at_tie))


def calibrates_logits() -> bool:
    """Up to scikit-learn 1.9 a calibrator reads the margin, if there is one. From 1.10 it reads the probability."""
    import sklearn

    return tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)


def _calibrate(calibrated: Any, model: Model) -> Model:
    """The calibrator becomes the last part of the link."""
    (calibrator,) = calibrated.calibrators
    by_margin = hasattr(calibrated.estimator, "decision_function")
    if calibrates_logits() and hasattr(calibrated.estimator, "predict_proba"):
        by_margin = calibrated.method != "isotonic"  # the others read its logit
        if by_margin and not (model.link == Link() and isinstance(model.form, Additive)):
            raise ModelError(
                f"{calibrated.method} calibration of {model.source} cannot be read exactly from "
                "scikit-learn 1.10 on; use method='isotonic'"
            )
    link = Link("identity") if by_margin else model.link
    if link is None or link.knots or link.platt:
        raise ModelError("a model that is calibrated twice is not supported")
    if calibrated.method == "isotonic":
        knots = zip(calibrator.X_thresholds_.tolist(), calibrator.y_thresholds_.tolist(), strict=True)
        link = replace(link, knots=tuple(knots))
    elif calibrated.method == "sigmoid":
        scale, shift = -float(calibrator.a_), -float(calibrator.b_)
        link = Link("logit", scale, shift) if link.kind == "identity" else replace(link, platt=(scale, shift))
    elif by_margin:
        link = Link(scale=2 * float(calibrator.beta_))
    else:
        raise ModelError(
            f"{calibrated.method} calibration needs a margin, which the model lacks; use 'isotonic'"
        )
    return replace(model, link=link, classes=MORE_LIKELY)

"""statsmodels: Logit, Probit, their GLM equivalents and least squares, from arrays or from formulas."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import numpy as np

from flipsets.errors import ModelError
from flipsets.loaders.assembly import additive_model
from flipsets.loaders.columns import Column
from flipsets.loaders.tracing import Traced, trace
from flipsets.models import MORE_LIKELY, UNDEFINED, Link, Model, Quantity

LINKS: dict[str, Literal["logit", "probit"] | None] = {
    "Logit": "logit",
    "Probit": "probit",
    **dict.fromkeys(["OLS", "WLS", "Identity"]),
}


class Term(NamedTuple):
    """One factor of a formula. A categorical one has `contrasts`: for each category, its design columns."""

    code: str
    weights: slice
    names: dict[str, Any]
    contrasts: dict[Any, Any] | None


def column_names(results: Any) -> tuple[list[str], bool]:
    data = results.model.data
    if _design(results) is None:
        return [name for index, name in enumerate(results.model.exog_names) if index != data.const_idx], False
    used = set()
    for term in _terms(results):
        nodes = [] if term.code in data.frame else ast.walk(ast.parse(term.code, mode="eval"))
        used |= {term.code, *(getattr(node, "id", getattr(node, "value", None)) for node in nodes)}
    return [name for name in data.frame if name in used], True


def read_fitted(results: Any, columns: Sequence[Column]) -> Model:
    fit, parameters = results.model, np.asarray(results.params, float)
    kind = type(fit.family.link if type(fit).__name__ == "GLM" else fit).__name__
    if kind not in LINKS or getattr(fit, "offset", None) is not None:
        raise ModelError(
            f"statsmodels {type(fit).__name__} ({kind}), or one with an offset, is not supported"
        )
    if _design(results) is None:
        constant = [] if fit.data.const_idx is None else [fit.data.const_idx]
        weights, intercept = (
            np.delete(parameters, constant).tolist(),
            parameters[constant].sum() * _constant(fit),
        )
    else:
        variables = {name: Traced([c]) for name, c in zip(column_names(results)[0], columns, strict=True)}
        columns, weights = [], []
        for term in _terms(results):
            columns += _design_columns(term, variables)
            weights += parameters[term.weights].tolist()
        intercept = sum(p for name, p in zip(fit.exog_names, parameters, strict=True) if name == "Intercept")
    model = replace(additive_model(columns, weights, intercept), source=f"statsmodels {type(fit).__name__}")
    link = LINKS[kind]
    return replace(model, link=Link(link), classes=MORE_LIKELY) if link else model


def predict(results: Any, quantity: Quantity, data: Any) -> Any:
    fit = results.model
    if _design(results) is None and fit.data.const_idx is not None:
        data = np.insert(data, fit.data.const_idx, _constant(fit), axis=1)
    if quantity == "score" and type(fit).__name__ not in ("OLS", "WLS"):
        return results.predict(data, which="linear")
    return results.predict(data) > 0.5 if quantity == "class" else results.predict(data)


def _constant(fit: Any) -> float:
    return 1.0 if fit.exog is None or fit.data.const_idx is None else float(fit.exog[0, fit.data.const_idx])


def _design(results: Any) -> Any:
    data = results.model.data
    return data.model_spec if hasattr(data, "model_spec") else getattr(data, "design_info", None)


def _terms(results: Any) -> Iterator[Term]:
    design = _design(results)
    for term, weights in design.term_slices.items():
        if len(term.factors) > 1:
            name = term.name() if hasattr(term, "name") else term
            raise ModelError(f"the interaction {name} is not supported: each term must read one feature")
        if term.factors and str(term) != "1":
            yield (_patsy_term if hasattr(design, "factor_infos") else _formulaic_term)(design, term, weights)


def _patsy_term(design: Any, term: Any, weights: slice) -> Term:
    (factor,) = term.factors
    info, contrasts = design.factor_infos[factor], None
    names = {name: info.state["eval_env"].namespace.get(name) for name in _names(factor.code)}
    for name, stateful in info.state["transforms"].items():
        if type(stateful).__name__ not in ("Center", "Standardize"):
            raise ModelError(f"the term {factor.code} is not supported")
        names[name] = SimpleNamespace(transform=partial(_rescale, stateful.transform))
    if info.categories:
        matrix = design.term_codings[term][0].contrast_matrices[factor].matrix
        contrasts = dict(zip(info.categories, matrix, strict=True))
    return Term(info.state["eval_code"], weights, names, contrasts)


def _formulaic_term(design: Any, term: Any, weights: slice) -> Term:
    from formulaic.transforms import TRANSFORMS

    code, contrasts = term.factors[0].expr, None
    state, names = design.encoder_state[code][1], dict(TRANSFORMS)
    for call, learned in design.transform_state.items():
        if call in code and "center" in learned:
            names[call.partition("(")[0]] = partial(_rescale, partial(TRANSFORMS["scale"], _state=learned))
    if "categories" in state:
        reduced = weights.stop - weights.start < len(state["categories"])
        matrix = np.asarray(state["contrasts"].get_coding_matrix(reduced_rank=reduced))
        contrasts = dict(zip(state["categories"], matrix, strict=True))
    return Term(code, weights, names, contrasts)


def _names(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code, mode="eval")) if isinstance(node, ast.Name)}


def _rescale(affine: Any, x: Traced, **settings: Any) -> Traced:
    """A centring or standardising transform, read off two far points so that no digits cancel."""
    offset, far = np.ravel(affine(np.array([0.0, 2.0**200]), **settings))
    return Traced([column.affine(far / 2.0**200, offset) for column in x.traced])


def _design_columns(term: Term, variables: dict[str, Traced]) -> list[Column]:
    names = term.names | variables | {"C": lambda x, *_, **__: x, "I": lambda x: x, "Q": variables.get}
    # The formula is the caller's own Python, which statsmodels evaluates in the same way. No file leads here.
    evaluate = (
        partial(variables.get, term.code) if term.code in variables else partial(eval, term.code, names)
    )
    (column,) = trace(f"the term {term.code}", evaluate)
    if term.contrasts is None:
        return [column]
    return [
        column.lookup(dict(zip(term.contrasts, values, strict=True)), UNDEFINED, UNDEFINED)
        for values in zip(*term.contrasts.values(), strict=True)
    ]

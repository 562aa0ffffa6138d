"""Each thing that a problem can state, added to one plain instance. They work on any instance's features."""

from typing import Any

import numpy as np

from benchmarks.harness import Instance
from flipsets import ActionSet, Model, Problem, linear_model
from flipsets.models import Additive


def variants(base: Instance) -> dict[str, dict[str, Any]]:
    """By name, the arguments of `varied`; `options` are those of `solve_many`."""
    features = base.problem.actions.features
    by_levels = sorted(features, key=lambda name: -features[name].max / (features[name].step or 1))
    fine, (a, b, c, d), (e, f) = by_levels[:4], by_levels[:4], by_levels[4:6]
    top = {name: feature.max for name, feature in features.items()}
    gains = _gains(base)
    up = {name: 1 if gains[name] > 0 else -1 for name in features}

    def each(names: Any, entry: Any) -> dict[str, Any]:
        return {"features": {name: entry(name) if callable(entry) else entry for name in names}}

    def budget(names: list[str], share: float) -> dict[str, Any]:
        """A limit on the helpful moves, each as a share of its feature's range."""
        terms = " + ".join(f"{up[name] / top[name]:.3g} * action({name})" for name in names)
        directions = each(names, lambda name: {"direction": "increase" if up[name] > 0 else "decrease"})
        return {"rules": [{"require": f"{terms} <= {share}".replace("+ -", "- ")}], **directions}

    def little(name: str) -> dict[str, Any]:
        return {"max_increase": top[name] / 50, "max_decrease": top[name] / 50}

    def per_period(name: str) -> dict[str, Any]:
        return {"max_increase_per_period": top[name] / 10, "max_decrease_per_period": top[name] / 10}

    effect = {"effects": [{"source": d, "target": a, "per_unit": 0.5}]}
    continuous = each(fine, {"type": "real", "step": None})
    cases = {
        "plain": {},
        **{f"cost {kind}": {"cost": {"type": kind, "scale": "std"}} for kind in ("l1", "l2")},
        **{
            f"cost {kind}": {"cost": {"type": kind}} for kind in ("count", "max_percentile", "log_percentile")
        },
        "fixed costs": each(features, {"fixed_cost": 0.1, "weight_decrease": 2}),
        "cost function": each(fine, lambda name: {"costs": lambda old, new: abs(new - old) / top[name]}),
        **{
            f"ten items, {cuts}": {"options": {"items": 10, "cuts": cuts}}
            for cuts in ("minimal", "subsets", "disjoint", "actions")
        },
        "max_changes 2": {"max_changes": 2},
        "limits from own values": each(fine, lambda name: {"max_increase": f"0.5 * old({name}) + 10"}),
        "rule: budget on 2": budget([c, d], 0.05),
        "rule: budget on 4": budget(fine, 0.1),
        "rule: when": {"rules": [{"when": f"changed({d}) >= 1", "require": f"changed({e}) >= 1"}]},
        "knock-out": {"knock_out": f"{e} <= {np.quantile(base.people[e], 0.8):g}"},
        "effect": effect,
        "effect, structural": effect | {"interventions": "structural"},
        "effect, curve": {"effects": [{"source": f, "target": b, "curve": [[0, 0], [1, 5], [top[f], 9]]}]},
        "time": {"time": {"horizon": 12, "cost": 0.02}, **each(by_levels[:6], per_period)},
        "robust: threshold": {"robust": {"threshold": 0.02}},
        "continuous, percentile": continuous,
        **{
            f"continuous, {kind}": continuous | {"cost": {"type": kind, "scale": "std"}}
            for kind in ("l1", "l2")
        },
        "mostly infeasible": each(features, little),
        "mostly infeasible, by a rule": budget(by_levels, 0.02),
        "prove": {"options": {"prove": True}},
        "prove, five items": {"options": {"prove": True, "items": 5}},
    }
    if isinstance(base.problem.model.form, Additive):
        cases["robust: coefficients"] = {"robust": {"relative": 0.05}}
        cases["robust: two models"] = {"robust": {"models": [_rival(base, gains)]}}
        slopes = {name: gains[name] for name in base.problem.model.features} | {"ratio": 0.2 * up[d]}
        cases["ratio of two features"] = {
            "model": linear_model(slopes, gains[""]),
            "features": {"ratio": {"ratio": [d, a]}, a: {"min": features[a].step or 1}},
        }
    return cases


def _gains(base: Instance) -> dict[str, float]:
    """The slopes, and under "" the intercept, of the linear fit to the model's scores."""
    model = base.problem.model
    columns = {name: base.people[name].to_numpy().astype(float) for name in model.features}
    design = np.column_stack([*columns.values(), np.ones(len(base.people))])
    return dict(zip([*columns, ""], np.linalg.lstsq(design, model.score(columns))[0].tolist(), strict=True))


def _rival(base: Instance, gains: dict[str, float]) -> Model:
    rng = np.random.default_rng(0)
    slopes = {
        name: float(f"{gains[name] * rng.uniform(0.8, 1.2):.6g}") for name in base.problem.model.features
    }
    return linear_model(slopes, round(gains[""], 6))


def varied(
    base: Instance,
    model: Model | None = None,
    features: dict[str, Any] | None = None,
    cost: dict[str, Any] | None = None,
    knock_out: str | None = None,
    robust: dict[str, Any] | None = None,
    **settings: Any,
) -> Instance:
    problem = base.problem
    entries = {
        name: entry.model_dump(exclude_defaults=True) for name, entry in problem.actions.features.items()
    }
    for name, changes in (features or {}).items():
        entries[name] = entries.get(name, {}) | changes
    problem = Problem(
        model or problem.model,
        ActionSet(entries, **settings),
        approve=[*problem.decision.conditions, *filter(None, [knock_out])],
        cost=(cost or {"type": problem.cost.type}) | {"reference": base.people},
        robust=robust,
    )
    return Instance(base.name, problem, base.people)

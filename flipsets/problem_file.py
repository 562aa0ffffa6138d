"""Problems on disk: the TOML file that users write, and the resolved JSON that a run folder stores."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flipsets import limits
from flipsets.actions import ActionSet
from flipsets.errors import FlipsetsError, ProblemError, suggest
from flipsets.models import Model, linear_model
from flipsets.models.storage import model_from_json, model_to_json
from flipsets.population import Population
from flipsets.problem import Problem

FORMAT, VERSION = "flipsets-problem", 1
_ACTION_KEYS = ("features", "rules", "effects", "time", "max_changes", "special", "interventions")
_KEYS = ("approve", "model", "cost", "robust", *_ACTION_KEYS)
_REQUIRED = {
    "approve": 'approve is required, such as approve = "score >= 5"; put it above the first [table]',
    "cost": 'a [cost] table is required, with a type such as "l1"',
    "model": 'a [model] table is required, with coefficients = {...} or file = "model.json"',
}


def read_problem(path: str | os.PathLike[str], model: Any = None) -> Problem:
    file = Path(path)
    try:
        limits.check_limit("the size in bytes", file.stat().st_size, limits.FILE_BYTES)
        text = file.read_text(encoding="utf-8-sig")
        if file.suffix == ".json":
            return problem_from_json(json.loads(text), model)
        return problem_from_table(tomllib.loads(text), file.parent, model)
    except FlipsetsError as error:
        raise type(error)(f"{file}: {error}") from None
    except OSError as error:
        raise ProblemError(f"{error.filename or file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ProblemError(f"{file}: the file is not UTF-8; save it with that encoding") from None
    except (tomllib.TOMLDecodeError, json.JSONDecodeError, RecursionError) as error:
        raise ProblemError(f"{file}: cannot be read: {error}") from None


def problem_from_table(table: Mapping[str, Any], base: Path, model: Any = None) -> Problem:
    """The problem that a parsed TOML file states. Its paths are relative to `base`."""
    for key in table:
        if key not in _KEYS:
            raise ProblemError(f"unknown key {key!r}; {suggest(key, _KEYS)}")
    for key, message in _REQUIRED.items():
        if key not in table and not (key == "model" and model is not None):
            raise ProblemError(message)
    cost, robust = table["cost"], table.get("robust")
    if isinstance(cost, dict) and "reference" in cost:
        if not isinstance(cost["reference"], str):
            raise ProblemError(f"cost.reference: expected the name of a file, got {cost['reference']!r}")
        cost = {**cost, "reference": base / cost["reference"]}
    if isinstance(robust, dict) and isinstance(robust.get("models"), list):
        others = [{"file": entry} if isinstance(entry, str) else entry for entry in robust["models"]]
        robust = {**robust, "models": [_model(entry, base) for entry in others]}
    actions = ActionSet(**{key: table[key] for key in _ACTION_KEYS if key in table})
    model = _model(table["model"], base) if model is None else model
    return Problem(model, actions, approve=table["approve"], cost=cost, robust=robust)


def _model(table: Any, base: Path) -> Model:
    if not isinstance(table, dict):
        raise ProblemError(_REQUIRED["model"])
    if isinstance(table.get("file"), str):
        from flipsets.loaders import load_model

        options = {key: value for key, value in table.items() if key != "file"}
        return load_model(table["file"], base=base, **options)
    for key in table.keys() - {"coefficients", "intercept"}:
        raise ProblemError(
            f"model: unknown key {key!r}; {suggest(key, ('coefficients', 'intercept', 'file'))}"
        )
    if not isinstance(table.get("coefficients"), dict):
        raise ProblemError(_REQUIRED["model"])
    return linear_model(table["coefficients"], table.get("intercept", 0))


def problem_to_json(problem: Problem) -> dict[str, Any]:
    """The keys of a problem file, with models in full, and under `resolved` what was derived from them."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "approve": problem.decision.conditions,
        "model": model_to_json(problem.model),
        "cost": problem.cost.model_dump(),
        "robust": {
            **problem.robust.model_dump(exclude={"models"}),
            "models": [model_to_json(model) for model in problem.models[1:]],
        },
        **problem.actions.stated(),
        "resolved": {
            "cutoff": asdict(problem.cutoff),
            "targets": [asdict(target) for target in problem.targets],
            "statistics": problem.population.statistics,
            "baselines": problem.population.baselines,
        },
    }
    plain: dict[str, Any] = json.loads(json.dumps(document))
    return plain


def problem_from_json(document: Any, model: Any = None) -> Problem:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ProblemError("not a stored problem; a problem that you write is a TOML file")
    if document.get("version") != VERSION:
        raise ProblemError(
            f"format version {document.get('version')!r} is from a later release; upgrade Flipsets"
        )
    try:
        resolved, robust = document["resolved"], document["robust"]
        problem = Problem(
            model_from_json(document["model"]),
            ActionSet(**{key: document[key] for key in _ACTION_KEYS}),
            approve=document["approve"],
            cost=document["cost"],
            robust={**robust, "models": [model_from_json(other) for other in robust["models"]]},
            population=Population(resolved["statistics"], resolved["baselines"]),
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise ProblemError(f"the stored problem is damaged ({error!r})") from None
    # Certificates name the hash of what was stored, whatever this release would write today.
    problem.__dict__["document"] = document
    return problem if model is None else problem.replace(model=model)

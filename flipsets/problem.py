"""A problem: model, decision, action set and cost. Immutable, and validated when it is made."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flipsets.actions import ActionSet
from flipsets.columns import find_columns
from flipsets.costs import Cost, FeatureCost, measure
from flipsets.decision import Decision, Robust, check_box
from flipsets.errors import ProblemError, suggest
from flipsets.models import Model
from flipsets.population import Population, Sample, still_true
from flipsets.space import Space, lower

if TYPE_CHECKING:
    from flipsets.batch import Batch
    from flipsets.explanations import Explanation
    from flipsets.results import Result


def _action_set(actions: ActionSet | Mapping[str, Any]) -> ActionSet:
    return actions if isinstance(actions, ActionSet) else ActionSet(actions)


class Problem:
    """What is asked of every applicant.

    `model` is a fitted estimator, the path of a model file, or a `Model`. `cost` is a `Cost`, its table, or
    just its type. `population` replaces reading `cost.reference`, for a problem that was stored.
    """

    def __init__(
        self,
        model: Any,
        actions: ActionSet | Mapping[str, Any],
        *,
        approve: str | Sequence[str],
        cost: Cost | Mapping[str, Any] | str,
        robust: Robust | Mapping[str, Any] | None = None,
        population: Population | None = None,
    ) -> None:
        self.actions = _action_set(actions)
        self.decision = Decision.parse(approve)
        self.cost = Cost.at("cost", {"type": cost} if isinstance(cost, str) else cost)
        self.robust = Robust.at("robust", robust or {})
        #: The model that decides today, then any others that an action must satisfy.
        self.models = tuple(self._load(source) for source in (model, *self.robust.models))
        check_box(self.robust, self.models)
        self.columns = find_columns(self.models, self.actions, self.decision)
        #: Today's cut-off, and the one that an action must reach on each of `models`.
        self.cutoff = self.decision.cutoff(self.model)
        self.targets = tuple(self.decision.cutoff(each, self.robust.threshold) for each in self.models)
        sample = Sample(self, population or Population())
        statistics = sample.statistics()
        self.costs = {
            column.name: FeatureCost(
                column, feature, measure(self.cost, feature), statistics.get(column.name, {})
            )
            for column in self.columns
            if (feature := self.actions[column.name]).can_act
        }
        self.space  # noqa: B018  (lowering refuses what no engine could honour)
        self.population = Population(statistics, sample.baselines())

    def _load(self, source: Any) -> Model:
        if not isinstance(source, Model):
            from flipsets.loaders import load_model

            source = load_model(source)
        codes = {name: self.actions.special_codes(name) for name in source.features}
        model: Model = source.for_special_codes(
            {name: tuple(c for c in listed if not isinstance(c, str)) for name, listed in codes.items()}
        )
        return model

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise ProblemError(f"a Problem cannot be changed; use problem.replace({name}=...)")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """What is compiled or cached is rebuilt where it is needed."""
        return {
            key: value for key, value in self.__dict__.items() if key not in ("space", "cache", "document")
        }

    def __repr__(self) -> str:
        return (
            f"Problem(model={self.model.source!r}, approve={list(self.decision.conditions)}, "
            f"cost={self.cost.type!r}, actionable={list(self.actions.actionable)})"
        )

    @property
    def model(self) -> Model:
        return self.models[0]

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], *, model: Any = None) -> "Problem":
        """Read a TOML problem file, or a stored `problem.json`. `model` replaces its `[model]`."""
        from flipsets.problem_file import read_problem

        return read_problem(path, model)

    def replace(self, **parts: Any) -> "Problem":
        """A copy with another `model`, `actions`, `approve`, `cost` or `robust`."""
        kept = {
            "model": self.model,
            "actions": self.actions,
            "approve": self.decision.conditions,
            "cost": self.cost,
            "robust": self.robust.model_copy(update={"models": self.models[1:]}),
        }
        for key in parts.keys() - {*kept, "population"}:
            raise ProblemError(f"replace: unknown part {key!r}; {suggest(key, kept)}")
        actions = _action_set(parts.get("actions", self.actions))
        return Problem(
            **{**kept, "population": still_true(self, actions, set(parts)), **parts, "actions": actions}
        )

    @cached_property
    def space(self) -> Space:
        """The problem lowered to variables and rows."""
        return lower(self)

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """Where engines and provers keep what they prepare once per problem."""
        return {}

    @cached_property
    def document(self) -> dict[str, Any]:
        """The resolved problem as self-contained JSON: what `problem.json` holds and certificates speak of."""
        from flipsets.problem_file import problem_to_json

        return problem_to_json(self)

    @cached_property
    def hash(self) -> str:
        """SHA-256 of `document` in canonical form."""
        return hashlib.sha256(
            json.dumps(self.document, sort_keys=True, separators=(",", ":")).encode()
        ).hexdigest()

    def solve(self, applicant: Any, **options: Any) -> "Result":
        """One applicant's flipset or certificate. The options are those of `flipsets.Options`."""
        from flipsets.solving import solve_one

        return solve_one(self, applicant, **options)

    def solve_many(self, applicants: Any, **options: Any) -> "Batch":
        """Solve every row of a frame, an array or a file."""
        from flipsets.batch import solve_many

        return solve_many(self, applicants, **options)

    def explain(self, applicant: Any, **options: Any) -> "Explanation":
        """Why an applicant has no recourse: what blocks, and the least relaxation that would help."""
        from flipsets.explanations import explain

        return explain(self, applicant, **options)

"""Each peer runs its driver; Flipsets then gets the same rows, model, actions and cost, and replays both."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import instances
from benchmarks.generated import LABEL
from benchmarks.harness import Instance, Suite, timed, timed_within
from benchmarks.peers.environments import PEERS, UnavailableError
from benchmarks.results import Seconds, Table, Times, at_least
from flipsets import ActionSet, Problem, linear_model
from flipsets.replay import replay
from flipsets.tables import read_applicants

DRIVERS = Path(__file__).parent / "drivers"


@dataclass(frozen=True)
class Contest:
    """`theirs` has the peer's rows of `instance.people`, its seconds per row, and each row's points."""

    task: str
    instance: Instance
    theirs: dict[str, Any]
    target: float
    options: dict[str, Any] = field(default_factory=dict)
    compared: int | None = None  # how many of the cheapest items mean the same in both tools


def _drive(peer: str, base: Instance, folder: Path, rows: int) -> dict[str, Any]:
    """The peer's answer for a linear instance, whose cut-off goes into the intercept."""
    problem, names = base.problem, base.problem.model.features
    scores = problem.model.score(dict(zip(names, np.eye(len(names), len(names) + 1), strict=True)))
    actions = problem.actions
    task = {
        "rows": rows,
        "intercept": scores[-1] - problem.cutoff.value,
        "coefficients": dict(zip(names, scores[:-1] - scores[-1], strict=True)),
        "features": {
            name: entry.model_dump(exclude_defaults=True) for name, entry in actions.features.items()
        },
        "rules": [rule.model_dump() for rule in actions.rules],
        "effects": [effect.model_dump() for effect in actions.effects],
    }
    (folder / "task.json").write_text(json.dumps(task))
    base.people.select(*names, LABEL).write_csv(folder / "population.csv")
    command = [PEERS[peer].interpreter(), DRIVERS / f"run_{peer.replace('-', '_')}.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1_800)
    if done.returncode:
        raise UnavailableError(f"its driver failed: {done.stderr.strip()[-1500:]}")
    return task | json.loads((folder / "answer.json").read_text())


def _actionable_recourse(suite: Suite, folder: Path) -> Iterator[Contest]:
    """It smooths percentiles with a kernel and makes only helpful moves, so Flipsets is given the same."""
    base = instances.taiwan(suite, "logistic")
    answer = _drive("actionable-recourse", base, folder, suite.size(500, 20))
    features = {
        name: entry
        | {"costs": answer["percentiles"][name]}
        | {"direction": "increase" if answer["coefficients"][name] > 0 else "decrease"}
        for name, entry in answer["features"].items()
    }

    def costed(cost: str) -> Instance:
        return Instance(base.name, base.problem.replace(actions=ActionSet(features), cost=cost), base.people)

    yield Contest("audit", costed("max_percentile"), answer["audit"], 1_000)
    yield Contest(
        "ten items", costed("total_percentile"), answer["ten"], 300, {"items": 10, "cuts": "subsets"}
    )


def _reachml(suite: Suite, folder: Path) -> Iterator[Contest]:
    base = instances.from_files(suite, "German", "german/kothari2024.toml", "german/german_binary.csv")
    base = Instance(base.name, base.problem, base.people.rename({base.people.columns[0]: LABEL}))
    yield Contest("audit", base, _drive("reachml", base, folder, suite.size(229, 10))["audit"], 300)


def _optbinning(suite: Suite, folder: Path) -> Iterator[Contest]:
    answer = _drive("optbinning", instances.taiwan(suite, "logistic"), folder, suite.size(200, 10))
    people = pl.read_csv(folder / "people.csv")
    features = {
        name: {"type": "real", "values": people[name].unique().sort().to_list(), "weight": weight}
        for name, weight in answer["weights"].items()
    }
    model = linear_model(answer["coefficients"], answer["intercept"])
    problem = Problem(model, ActionSet(features), approve="score > 0", cost="l1")
    yield Contest("one action", Instance("Taiwan, scorecard", problem, people), answer["one"], 300)


def _ocean(suite: Suite, folder: Path) -> Iterator[Contest]:
    answer = _drive("ocean", instances.taiwan(suite, "logistic"), folder, suite.size(15, 3))
    people = pl.read_csv(folder / "people.csv", infer_schema_length=None)
    features = {
        column.name: {"type": "boolean"} if column.n_unique() == 2 else {"type": "real", "min": -1, "max": 1}
        for column in people
    }
    problem = Problem(folder / "model.json", ActionSet(features), approve="class == 1", cost="l1")
    yield Contest("one action", Instance("Taiwan, XGBoost", problem, people), answer["one"], 200)


def _dice(suite: Suite, folder: Path) -> Iterator[Contest]:
    base = instances.taiwan(suite, "logistic")
    answer = _drive("dice", base, folder, suite.size(40, 4))
    features = {name: entry | {"step": 1} for name, entry in answer["features"].items()}
    problem = base.problem.replace(actions=ActionSet(features), cost={"type": "l1", "scale": "range"})
    instance = Instance(base.name, problem, base.people)
    yield Contest("one action", instance, answer["one"], 20)
    yield Contest("ten items", instance, answer["ten"], 20, {"items": 10}, compared=1)


CONTESTS = {
    "actionable-recourse": _actionable_recourse,
    "reachml": _reachml,
    "optbinning": _optbinning,
    "ocean": _ocean,
    "dice": _dice,
}


def tables(suite: Suite) -> Iterator[Table]:
    ours = ("Flipsets, same rows", "Ratio", "Flipsets, whole batch", "Ratio")
    speed = Table("peers-speed", ("Peer", "Task", "Instance", "Rows", "Peer per row", *ours, "Target"))
    costs = ("Flipsets cheaper", "Equal", "Flipsets dearer", "Median cost, peer over Flipsets")
    quality = Table("peers-quality", ("Peer", "Task", "Actions", "Fail the replay", "Rows missed", *costs))
    suite.check(suite.data is not None, "the peers need the real data; set FLIPSETS_DATA")
    for name in filter(suite.wants, CONTESTS if suite.data else ()):
        with tempfile.TemporaryDirectory() as folder:
            try:
                for contest in CONTESTS[name](suite, Path(folder)):
                    _judge(suite, PEERS[name].version, contest, speed, quality)
            except UnavailableError as error:
                suite.check(False, f"{name}: {error}")
    yield from (speed, quality)


def _judge(suite: Suite, peer: str, contest: Contest, speed: Table, quality: Table) -> None:
    instance, theirs = contest.instance, contest.theirs
    problem, people = instance.problem, instance.people[theirs["rows"]]
    same = timed(problem, people, 1.0, **contest.options)
    whole = timed_within(problem, instance.denied, suite.size(4.0, 0.5), **contest.options)
    ratios = [Times(theirs["seconds"] / each.per_row) for each in (same, whole)]
    times = (Seconds(theirs["seconds"]), same.per_row, ratios[0], whole.per_row, ratios[1])
    speed.add(peer, contest.task, instance.name, same.rows, *times, at_least(ratios[1], contest.target))

    owner = np.repeat(np.arange(same.rows), [len(points) for points in theirs["points"]])
    points = [point for points in theirs["points"] for point in points]
    own = np.array(
        [[point[variable.name] for point in points] for variable in problem.space.variables], float
    )
    replayed = replay(problem, read_applicants(people, problem.columns), owner, own)
    ours = same.batch.answers.items
    pairs, missed = [], 0
    for row in range(same.rows):
        mine = ours.cost[ours.owner == row]
        valid = np.sort(replayed.items.cost[(owner == row) & replayed.accepted])[: contest.compared]
        suite.check(len(mine) >= len(valid), f"{peer}, {contest.task}, row {row}: the peer found more items")
        missed += bool(len(mine) and not len(valid))
        pairs += zip(mine, valid, strict=False)
    mine, valid = np.array(pairs).reshape(-1, 2).T
    equal = np.isclose(mine, valid, rtol=1e-6, atol=1e-6)
    counts = [int(where.sum()) for where in (~equal & (mine < valid), equal, ~equal & (mine > valid))]
    suite.check(not counts[2], f"{peer}, {contest.task}: {counts[2]} of the peer's actions are cheaper")
    median = Times(np.median(np.divide(valid, mine, out=np.ones(len(mine)), where=~equal)))
    quality.add(peer, contest.task, len(points), int((~replayed.accepted).sum()), missed, *counts, median)

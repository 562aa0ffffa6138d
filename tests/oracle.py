"""Random small problems, and their answers by brute force in rationals.

Nothing here uses the engines' lowering: each rule is drawn as text for the problem and as a Python function
for the oracle. Thresholds are drawn from reachable scores, so many actions lie exactly on the boundary.
"""

import itertools
import math
import operator
import random
from fractions import Fraction as F
from types import SimpleNamespace

import flipsets

COSTS = ("l1", "l2", "count", "total_percentile", "max_percentile", "log_percentile")
CUTS = ("minimal", "subsets", "disjoint", "actions")
ENGINES = ("search", "highs", "cbc")
COMPARE = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt, "==": operator.eq}
LEVELS = ("low", "mid", "high")


def plain(value):
    """Fractions as floats, at any depth."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return float(value) if isinstance(value, F) else value


class Case:
    """A problem, one applicant, and every allowed action with its cost and score."""

    def __init__(self, seed, cost, joint=False):
        self.rng = rng = random.Random(seed)
        self.cost_type = cost
        self.features, self.values, self.row, self.coefficients = {}, {}, {}, {}
        self.settings, self.tests, self.effects, self.knock_outs = {"rules": [], "effects": []}, [], [], []
        self.robust = {}
        for name in "abcd"[: rng.randint(2, 4)]:
            self._draw_feature(name)
        self.row["z"], self.coefficients["z"] = F(rng.randint(1, 4)), F(rng.randint(-10, 10), 10)
        self.numbers = [name for name, value in self.row.items() if not isinstance(value, str)]
        if rng.random() < 0.3:
            self.settings["max_changes"] = rng.randint(1, 2)
        if joint:
            self._draw_joint()
        self.reference = {
            name: [rng.choice(values) for _ in range(9)] for name, values in self.values.items()
        }
        self.points = [point for point in map(self._point, self._actions()) if point]
        self.operator = rng.choice([">=", ">=", ">", "<=", "<"])
        self.sign = 1 if ">" in self.operator else -1
        scores = sorted(self.sign * self._score(point.final) for point in self.points) or [F(0)]
        self.threshold = self.sign * (
            rng.choice(scores[len(scores) // 2 :]) + rng.choice([0, 0, 0, F(1, 20)])
        )

    def _draw_feature(self, name):
        rng = self.rng
        kind = rng.choice(["integer", "integer", "real", "real", "listed", "boolean", "ordinal", "category"])
        entry = {"type": kind, "weight": rng.choice([1, 1, 2, F(1, 2)])}
        self.coefficients[name] = rng.choice([F(rng.randint(-30, 30), 10), F(rng.choice([-1, 1, 2]))])
        if kind in ("ordinal", "category"):
            values, entry["values"] = LEVELS, LEVELS
            self.coefficients[name] = {level: F(rng.randint(-20, 20), 10) for level in LEVELS}
        elif kind == "boolean":
            values = [F(0), F(1)]
        elif kind == "listed":
            values = [F(n, 2) for n in sorted(rng.sample(range(-3, 9), 3))]
            entry |= {"type": "real", "values": values}
        else:
            step = F(rng.choice([1, 1, 2])) if kind == "integer" else F(rng.choice([1, 3, 5]), 10)
            low = F(rng.randint(-2, 2))
            values = [low + step * k for k in range(rng.randint(2, 5))]
            entry |= {"min": low, "max": values[-1], "step": step}
        self.row[name] = rng.choice(values)
        if kind in ("real", "listed") and rng.random() < 0.3:
            self.row[name] += F(rng.randint(-15, 15), 100)
        if kind != "category":
            entry["direction"] = rng.choice(["any", "any", "any", "increase", "decrease"])
            for key in ("max_increase", "max_decrease", "weight_increase"):
                if rng.random() < 0.15:
                    entry[key] = F(rng.choice([3, 6, 10, 20]), 10)
        if rng.random() < 0.15:
            entry["fixed_cost"] = F(1, 2)
        self.features[name], self.values[name] = entry, list(values)

    def _draw_joint(self):
        rng = self.rng
        if rng.random() < 0.25:
            self.settings["time"] = {"horizon": 2, "cost": F(rng.randint(0, 2), 4)}
            self.features["z"] = {"drift": F(1, 2)}
            self.effects.append(("wait", "z", lambda change, old: change / 2))
            if paced := [name for name in self.numbers if name in self.values]:
                pace = self.features[paced[0]]["max_increase_per_period"] = F(rng.choice([3, 10]), 10)
                self.tests.append(lambda p: p.action[paced[0]] <= pace * p.action["wait"])
        if rng.random() < 0.3:
            self.settings["interventions"] = "structural"
        for source, target in itertools.combinations(self.numbers, 2):
            if rng.random() < 0.3:
                self._draw_effect(source, target)
        for _ in range(rng.randint(0, 2)):
            self._draw_rule()
        if rng.random() < 0.2:
            text, test = self._draw_comparison(["final"], ["<=", ">="])
            self.knock_outs.append((text, test))
        if rng.random() < 0.15:
            self.robust["threshold"] = F(rng.randint(1, 5), 10)
        if rng.random() < 0.15:
            self.robust["coefficients"] = {name: F(1, 10) for name in self.numbers}

    def _draw_effect(self, source, target):
        rate, today = F(self.rng.randint(-10, 10), 10), self.row[source]
        form, effect = self.rng.choice(
            [
                ({"per_unit": rate}, lambda change, old: rate * change),
                ({"per_unit": f"{float(rate)} * old(z)"}, lambda change, old: rate * old["z"] * change),
                (
                    {"curve": [[0, 0], [2, 1]]},
                    lambda change, old: (min(max(today + change, 0), 2) - min(max(today, 0), 2)) / F(2),
                ),
            ]
        )
        self.settings["effects"].append({"source": source, "target": target, **form})
        self.effects.append((source, target, effect))

    def _draw_comparison(self, views, operators):
        rng = self.rng
        texts = [name for name in self.row if name not in self.numbers]
        if texts and rng.random() < 0.25:
            name, level, same = rng.choice(texts), rng.choice(LEVELS), rng.random() < 0.5
            return f'{name} {"==" if same else "!="} "{level}"', lambda p: (p.final[name] == level) == same
        names = rng.sample(self.numbers, min(rng.randint(1, 3), len(self.numbers)))
        terms = [(rng.choice([-2, -1, 1, 1]), rng.choice(views), name) for name in names]
        bound = sum(c * self.row[name] for c, view, name in terms if view == "final") + F(
            rng.randint(-2, 4), 2
        )
        symbol = rng.choice(operators)
        text = " + ".join(
            f"{c} * " + (name if view == "final" else f"{view}({name})") for c, view, name in terms
        )

        def gap(point):
            return sum(c * getattr(point, view)[name] for c, view, name in terms) - bound

        def test(point):
            return COMPARE[symbol](gap(point), 0)

        test.excess = lambda point: {"<": gap(point), ">": -gap(point), "=": abs(gap(point))}[symbol[0]]
        return f"{text} {symbol} {float(bound)}", test

    def _draw_rule(self):
        views, operators = ["final", "action", "change", "changed"], ["<=", "<=", ">=", "<", ">", "=="]
        rule = {}
        rule["require"], require = self._draw_comparison(
            views, operators[: 6 if self.rng.random() < 0.3 else 2]
        )
        when = None
        if self.rng.random() < 0.4:
            rule["when"], when = self._draw_comparison(views, operators)
        if hasattr(require, "excess") and self.rng.random() < 0.25:
            rule["if_broken"] = "no_worse"

        def holds(point):
            return require(point) or (when is not None and not when(point))

        def test(point):
            today = self._state({})
            excused = (
                "if_broken" in rule and not holds(today) and require.excess(point) <= require.excess(today)
            )
            return holds(point) or excused

        self.settings["rules"].append(rule)
        self.tests.append(test)

    def _rank(self, name, value):
        return LEVELS.index(value) if isinstance(value, str) else value

    def _actions(self):
        choices = {}
        for name, values in self.values.items():
            entry, old = self.features[name], self._rank(name, self.row[name])
            up = 0 if entry.get("direction") == "decrease" else entry.get("max_increase", math.inf)
            down = 0 if entry.get("direction") == "increase" else entry.get("max_decrease", math.inf)
            moves = [v for v in values if v != self.row[name] and -down <= self._rank(name, v) - old <= up]
            choices[name] = [None, *moves]
        if "time" in self.settings:
            choices["wait"] = [None, F(1), F(2)]
        for values in itertools.product(*choices.values()):
            yield {name: value for name, value in zip(choices, values, strict=True) if value is not None}

    def _state(self, moves):
        old = {"wait": F(0), **self.row}
        action = {name: moves.get(name, old[name]) - old[name] for name in ("wait", *self.numbers)}
        change = {}
        for name in action:
            cut_off = name in moves and self.settings.get("interventions") == "structural"
            caused = [
                effect(change[source], old) for source, target, effect in self.effects if target == name
            ]
            change[name] = action[name] + (0 if cut_off else sum(caused))
        final = {
            name: old[name] + change[name] if name in change else moves.get(name, old[name]) for name in old
        }
        changed = {name: int(name in moves) for name in old}
        return SimpleNamespace(moves=moves, action=action, change=change, final=final, changed=changed)

    def _point(self, moves):
        point = self._state(moves)
        if len(moves.keys() - {"wait"}) > self.settings.get("max_changes", 9):
            return None
        if not all(test(point) for test in self.tests):
            return None
        terms = [self._cost(name, value) for name, value in moves.items()]
        point.total = sum(terms)
        point.cost = max(terms, default=0) if self.cost_type == "max_percentile" else point.total
        return point

    def _percentile(self, name, value):
        sample = sorted(self._rank(name, item) for item in self.reference[name])

        def at(u):
            return F(sum(x < u for x in sample) + sum(x <= u for x in sample), 2 * len(sample))

        below = max((u for u in sample if u <= value), default=sample[0])
        above = min((u for u in sample if u >= value), default=sample[-1])
        return (
            at(below)
            if below == above
            else at(below) + (at(above) - at(below)) * (value - below) / (above - below)
        )

    def _cost(self, name, value):
        if name == "wait":
            return self.settings["time"]["cost"] * value
        entry, old, new = self.features[name], self._rank(name, self.row[name]), self._rank(name, value)
        if entry["type"] == "category" or self.cost_type == "count":
            size = 1
        elif self.cost_type in ("l1", "l2"):
            size = abs(new - old) ** int(self.cost_type[1])
        else:
            before, after = self._percentile(name, old), self._percentile(name, new)
            size = abs(
                math.log((1 - before) / (1 - after)) if self.cost_type == "log_percentile" else after - before
            )
        weight = entry.get("weight_increase", entry["weight"]) if new > old else entry["weight"]
        return weight * size + entry.get("fixed_cost", 0)

    def _score(self, final):
        return sum(
            c[final[name]] if isinstance(c, dict) else c * final[name]
            for name, c in self.coefficients.items()
        )

    def passes(self, point, robust=True):
        margin = self.robust.get("threshold", 0)
        margin += sum(
            radius * abs(point.final[name]) for name, radius in self.robust.get("coefficients", {}).items()
        )
        score = self._score(point.final) - self.sign * margin * robust
        return COMPARE[self.operator](score, self.threshold) and all(
            test(point) for _, test in self.knock_outs
        )

    @property
    def approved_today(self):
        return self.passes(self._state({}), robust=False)

    @property
    def approved_actions(self):
        return [point for point in self.points if self.passes(point)]

    def problem(self):
        import polars

        return flipsets.Problem(
            flipsets.linear_model(plain(self.coefficients)),
            flipsets.ActionSet(plain(self.features), **plain(self.settings)),
            approve=[
                f"score {self.operator} {float(self.threshold)}",
                *(text for text, _ in self.knock_outs),
            ],
            cost={"type": self.cost_type, "reference": polars.DataFrame(plain(self.reference))},
            robust=plain(self.robust),
        )


def survives(cuts, earlier, later):
    """Whether the action `later` is still open after the no-good cut of `earlier`."""
    return {
        "minimal": not earlier.keys() <= later.keys(),
        "subsets": earlier.keys() != later.keys(),
        "disjoint": earlier.keys().isdisjoint(later),
        "actions": earlier != later,
    }[cuts]


def assert_matches(case, result, cuts, items):
    """Each item is an approved action, and the best that the engine's own earlier items leave."""
    if case.approved_today:
        assert result.status == "approved"
        return
    left = case.approved_actions
    assert result.status == ("recourse" if left else "infeasible"), result.reason
    if not left:
        assert result.certificate.verify()
        return
    for item in result.flipset:
        (point,) = [point for point in left if plain(point.moves) == item.actions]
        best = min((round(float(p.cost), 9), round(float(p.total), 9), len(p.moves)) for p in left)
        assert (round(float(point.cost), 9), round(float(point.total), 9), len(point.moves)) == best
        assert math.isclose(item.cost, point.cost, abs_tol=1e-9)
        assert item.optimal
        assert math.isclose(item.score, case._score(point.final), abs_tol=1e-9)
        caused = {
            name: point.final[name] for name in case.numbers if point.change[name] != point.action[name]
        }
        assert item.effects == plain(caused)
        left = [other for other in left if survives(cuts, point.moves, other.moves)]
    assert len(result.flipset) == items or result.complete, result.reason
    assert not (result.complete and left)

"""The questions that explain one applicant. Each step yields probes and is sent their outcomes, so that the
same steps of many applicants can be answered in one batch.
"""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np

from flipsets.applicants import Cell
from flipsets.costs import rank
from flipsets.explanations.explanation import Limit, Relaxation, Verdict, words
from flipsets.explanations.limits import Dial, label, quantity
from flipsets.explanations.probes import Action, Outcome, Probe, Prober
from flipsets.explanations.values import other_values
from flipsets.space import Evaluation

T = TypeVar("T")
Asking = Generator[list[Probe], list[Outcome], T]

#: The significant digits to which a rule's least easing is found.
DIGITS = 6


def together(steps: Iterable[Asking[T]]) -> Asking[list[T]]:
    """Run steps side by side, and return their results in order."""
    waiting: dict[int, tuple[Asking[T], Any]] = {k: (step, None) for k, step in enumerate(steps)}
    results: dict[int, T] = {}
    while True:
        asked = {}
        for k, (step, outcomes) in waiting.items():
            try:
                asked[k] = step.send(outcomes)
            except StopIteration as done:
                results[k] = done.value
        if not asked:
            return [results[k] for k in sorted(results)]
        answers = iter((yield [probe for probes in asked.values() for probe in probes]))
        waiting = {k: (waiting[k][0], [next(answers) for _ in probes]) for k, probes in asked.items()}


@dataclass
class Findings:
    verdict: Verdict
    #: Whether lifting limits gives recourse only outside the stated bounds.
    beyond_bounds: bool = False
    blocking: list[Limit] = field(default_factory=list)
    relaxations: list[Relaxation] = field(default_factory=list)
    fixed: list[Relaxation] = field(default_factory=list)
    #: Whether some search stopped at its limit, so that the lists may be incomplete or not the least.
    partial: bool = False


class Inquiry:
    def __init__(self, prober: Prober, row: int) -> None:
        self.problem, self.reach, self.row = prober.limits.problem, prober.limits.reach, row
        people, self.index, self.partial = prober.people, prober.index, False
        self.values = people.values[:, row]
        self.today = {name: people.cell(j, row) for name, j in self.index.items()}
        usable = {
            c.name: x == x and x not in c.special
            for c, x in zip(people.columns, self.values.tolist(), strict=True)
        }
        self.frozen = [
            v.name for v in self.problem.space.variables if not usable[v.name] and v.filled is None
        ]
        self.every = list(prober.limits.dials.values())
        self.dials = [dial for dial in self.every if dial.limit.feature is None or usable[dial.limit.feature]]

    def run(self, fixed: bool) -> Asking[Findings]:
        ours = [dial for dial in self.dials if dial.limit.kind != "knock_out"]
        within = [dial for dial in ours if dial.limit.kind != "bound"]
        filled, freed = self._filled(self.frozen)
        inside, eased, unruled, *known = yield from self._ask(
            *(self._lifting(dials) for dials in (within, ours, self.dials)),
            *([self._lifting([*self.dials, *freed], replaced=filled)] if filled else []),
        )
        opened = [found is not None and found is not False for found in (eased, unruled, *known)]
        verdicts = (Verdict.TIGHT_LIMITS, Verdict.KNOCKED_OUT, Verdict.MISSING_VALUES)
        verdict = verdicts[opened.index(True)] if any(opened) else Verdict.SHUT_OUT
        found = Findings(Verdict.UNDECIDED if self.partial and not opened[0] else verdict, inside is False)
        dials = self.dials if unruled is not False else []
        names = [name for name in self.problem.model.features if fixed and self._is_fixed(name)]
        steps = [*map(self._relaxation, dials), *map(self._thawed, self.frozen), *map(self._otherwise, names)]
        for each in filter(None, (yield from together(steps))):
            (found.fixed if each.limit.kind == "fixed" else found.relaxations).append(each)
        alone = {each.limit for each in found.relaxations}
        if any(opened[:2]):
            needed = [dial for dial in dials if dial.limit in alone]
            rest = [dial for dial in dials if dial.limit not in alone]
            needed += yield from self._irreducible(rest, self._lifting)
            found.blocking = [dial.limit for dial in dials if dial in needed]
            found.blocking += [limit for limit in map(self._frozen_limit, self.frozen) if limit in alone]
        elif any(opened):

            def thawing(names: list[str]) -> Probe:
                filled, freed = self._filled(names)
                return self._lifting([*self.dials, *freed], replaced=filled)

            found.blocking = [*map(self._frozen_limit, (yield from self._irreducible(self.frozen, thawing)))]
        found.partial = self.partial
        return found

    def _ask(self, *probes: Probe) -> Asking[list[Outcome]]:
        outcomes = yield list(probes)
        self.partial |= None in outcomes
        return outcomes

    def _lifting(self, dials: Iterable[Dial], **more: Any) -> Probe:
        return Probe(self.row, {dial: dial.lifted for dial in dials}, **more)

    def _irreducible(self, candidates: list[T], lifting: Callable[[list[T]], Probe]) -> Asking[list[T]]:
        """Those that must stay, when as many as possible are lifted without giving recourse; by halving."""
        lifted: list[T] = []
        kept, pending = [], [candidates] if candidates else []
        while pending:
            chunk = pending.pop()
            if (yield from self._ask(lifting(lifted + chunk)))[0] is False:
                lifted += chunk
            elif len(chunk) == 1:
                kept += chunk
            else:
                pending += chunk[len(chunk) // 2 :], chunk[: len(chunk) // 2]
        return kept

    def _relaxation(self, dial: Dial) -> Asking[Relaxation | None]:
        """Every action that lifting a limit opens breaks it, so the smallest move is the least easing."""
        limit, name = dial.limit, str(dial.limit.feature)
        focus = (
            ""
            if limit.kind == "max_changes"
            else name
            if dial.way and not dial.gradual and limit.feature
            else None
        )
        (action,) = yield from self._ask(self._lifting([dial], focus=focus))
        if action is None or action is False:
            return None
        if dial.gradual:
            amount, action = yield from self._least_easing(dial, action)
            needed = (
                None
                if dial.stated is None or amount is None
                else _tidy(dial.stated + (dial.way or 1) * amount)
            )
            how = "dropped" if amount is None else f"eased by {words(amount)}"
            return Relaxation(
                limit,
                f"{limit.title}: {how}{'' if needed is None else f', to {words(needed)}'}",
                needed,
                action,
                amount,
            )
        if focus == "":
            count = sum(name in self.problem.actions.features for name in action)
            return Relaxation(
                limit,
                f"acting on {count} features ({limit.title})",
                count,
                action,
                count - (dial.stated or 0),
            )
        if (new := action.get(name)) is None:
            return Relaxation(limit, f"{limit.title}: dropped", None, action)
        if not dial.way:
            return Relaxation(
                limit, f"{label(self.problem, name)} becoming {words(new)} ({limit.title})", new, action
            )
        if limit.kind == "horizon":
            return Relaxation(
                limit, f"a wait of {words(new)} ({limit.title})", new, action, float(new) - (dial.stated or 0)
            )
        column, feature = self.problem.columns[self.index[name]], self.problem.actions[name]
        before, after = rank(
            feature, np.array([column.encode(x) for x in (self.today[name] or 0, new)])
        ).tolist()
        move = _tidy(after - before, max(abs(after), abs(before)))
        needed = after if limit.kind == "bound" else abs(move)
        size, shown = quantity(feature, abs(move)), label(self.problem, name)
        text = f"a {'rise' if move > 0 else 'fall'} of {size} in {shown}, to {words(new)} ({limit.title})"
        stated = self._stated_today(name, dial.way) if dial.stated is None else dial.stated
        return Relaxation(limit, text, needed, action, _tidy(abs(needed - stated), needed))

    def _stated_today(self, name: str, way: int) -> float:
        """A limit on a move that is stated as an expression in today's values."""
        variable = next(each for each in self.problem.space.variables if each.name == name)
        limit = variable.max_increase if way > 0 else variable.max_decrease
        assert limit is not None
        with np.errstate(all="ignore"):
            return float(Evaluation(self.problem.columns, self.values).value(limit))

    def _least_easing(self, dial: Dial, action: Action) -> Asking[tuple[float | None, Action]]:
        """The least amount of `DIGITS` significant digits that works, by bisection on their ranks."""
        per_decade = 9 * 10 ** (DIGITS - 1)

        def amount(k: int) -> float:
            return float(Decimal(k % per_decade + 10 ** (DIGITS - 1)).scaleb(k // per_decade - DIGITS - 8))

        last = 24 * per_decade
        k, action = yield from self._first(-1, last, lambda k: Probe(self.row, {dial: amount(k)}), action)
        return None if k == last else amount(k), action

    def _first(
        self, fails: int, works: int, probe: Callable[[int], Probe], action: Action
    ) -> Asking[tuple[int, Action]]:
        while abs(works - fails) > 1:
            (outcome,) = yield from self._ask(probe(middle := (fails + works) // 2))
            if outcome is None or outcome is False:
                fails = middle
            else:
                works, action = middle, outcome
        return works, action

    def _frozen_limit(self, name: str) -> Limit:
        title = f"{label(self.problem, name)} cannot move while it is missing or a special code"
        return Limit("frozen", title, name, f"features.{name}.when_missing")

    def _filled(self, names: Sequence[str]) -> tuple[dict[str, Cell], list[Dial]]:
        """A usable value for each frozen feature, and the limits to lift so that it can move on."""
        filled = {}
        for variable in (v for v in self.problem.space.variables if v.name in names):
            first = (
                variable.ladder[:99]
                if variable.feature.values
                else variable.snap(variable.bounds[0], np.arange(99))
            )
            filled[variable.name] = variable.column.decode(first[variable.column.usable(first).argmax()])
        return filled, [
            d for d in self.every if d.limit.feature in filled and d.limit.kind in ("direction", "limit")
        ]

    def _thawed(self, name: str) -> Asking[Relaxation | None]:
        filled, freed = self._filled([name])
        (action,) = yield from self._ask(self._lifting(freed, focus=name, replaced=filled))
        if action is None or action is False:
            return None
        action = filled | action
        text = f"{label(self.problem, name)} being known, and {words(action[name])}"
        return Relaxation(self._frozen_limit(name), text, action[name], action)

    def _is_fixed(self, name: str) -> bool:
        return not self.problem.actions[name].can_act and self.problem.columns[self.index[name]].in_data

    def _otherwise(self, name: str) -> Asking[Relaxation | None]:
        """Another value of a fixed feature that would give recourse, as near to today's as was found."""
        today, column = self.today[name], self.problem.columns[self.index[name]]
        tried = other_values(self.problem, column, today, self.reach)
        outcomes = yield from self._ask(*(Probe(self.row, replaced={name: cell}) for cell in tried))
        for cell, action in zip(tried, outcomes, strict=True):
            if action is None or action is False:
                continue
            if isinstance(cell, float) and isinstance(today, float) and today not in column.special:
                cell, action = yield from self._nearest(name, today, cell, action)
            shown = label(self.problem, name)
            limit = Limit("fixed", f"{shown} cannot be acted on", name, f"features.{name}")
            return Relaxation(limit, f"{shown} being {words(cell)} instead of {words(today)}", cell, action)
        return None

    def _nearest(self, name: str, today: float, works: float, action: Action) -> Asking[tuple[float, Action]]:
        places = max(DIGITS - 2 - math.floor(math.log10(max(abs(works), abs(today)))), 0)
        scale = 1 if today.is_integer() and works.is_integer() else 10**places
        start, stop = round(today * scale), round(works * scale)
        k, action = yield from self._first(
            start, stop, lambda k: Probe(self.row, replaced={name: k / scale}), action
        )
        return works if k == stop else k / scale, action


def _tidy(value: float, size: float | None = None) -> float:
    """A sum of short decimals of this size, without the noise of float arithmetic."""
    return round(value, 13 - math.floor(math.log10(abs(size or value or 1))))

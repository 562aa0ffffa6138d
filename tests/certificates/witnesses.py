"""Soundness, step by step: whatever a proof does, the case that holds an approved action stays open."""

import random
from fractions import Fraction

from flipsets.certificates import checker


def follow(document, applicant, action, seed):
    rng, reader = random.Random(seed), checker.Checker(document)
    system = reader.system({"claim": "infeasible", "applicant": applicant})
    after = reader.check_action(applicant, action)
    point = {
        variable: done.own[variable.name] if done.usable(variable.name) else done.changed[variable.name]
        for part, done in zip(system.parts, after.parts, strict=True)
        for variable in part.variables
    }

    def is_open(box):
        rows = [*box.rows, *(row for name in system.products for row in checker.envelope(system, box, name))]
        mixes = [
            {row: Fraction(rng.randint(1, 9), 4) for row in rows if rng.random() < 0.5} for _ in range(2)
        ]
        return not any(checker.closes(system, box, mix) for mix in [{}, *mixes, *({row: 1} for row in rows)])

    def at_point(box):
        for variable, x in point.items():
            box = box.narrow(variable, ((x, 0), (x, 0)))
        return box

    def holds_point(box):
        try:
            return is_open(at_point(box))
        except checker.Empty:
            return False

    there = at_point(box := checker.first_case(system))
    steps = [["cases", name] for name, options in system.requirements.items() if len(options) > 1]
    for quantity in rng.choices([*system.quantities.values()], k=8) if system.quantities else ():
        value = next(x for x, _ in there.range(quantity) if abs(x) != checker.INF)
        steps.append(
            [rng.choice(["<", "<="]), quantity.name, str(value + rng.choice([0, 0, 1, Fraction(-1, 3)]))]
        )
    assert is_open(box)
    for step in rng.sample(steps, len(steps)):
        box = next(filter(holds_point, checker.branches(system, box, step)), None)
        assert box, step
        assert is_open(box), step

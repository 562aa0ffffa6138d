"""What blocks one applicant: the verdict, an irreducible set of limits, and every way out."""

from dataclasses import dataclass

from flipsets.explanations import relaxations
from flipsets.explanations.explanation import Limit, Relaxation, Verdict
from flipsets.explanations.inquiry import Inquiry
from flipsets.explanations.queries import Asking, together


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    #: Whether lifting limits gives recourse only outside the stated bounds.
    beyond_bounds: bool
    blocking: tuple[Limit, ...]
    relaxations: tuple[Relaxation, ...]
    fixed: tuple[Relaxation, ...]
    #: Whether some search stopped at its limit, so that the lists may be incomplete or not the least.
    partial: bool


def diagnose(inquiry: Inquiry, fixed: bool) -> Asking[Diagnosis]:
    """Lift more and more kinds of limit, until there is recourse. `fixed` also varies the immutable features."""
    on_actions = [each for each in inquiry.limits if each.limit.kind != "knock_out"]
    stages = {
        Verdict.TIGHT_LIMITS: inquiry.lifting(on_actions),
        Verdict.KNOCKED_OUT: inquiry.lifting(inquiry.limits),
    }
    if inquiry.frozen:
        stages[Verdict.MISSING_VALUES] = inquiry.lifting(inquiry.limits, inquiry.frozen)
    but_bounds = inquiry.lifting(each for each in on_actions if each.limit.kind != "bound")
    within_bounds, *answers = yield from inquiry.ask(but_bounds, *stages.values())
    replies = dict(zip(stages, answers, strict=True))
    cause = next(
        (verdict for verdict, reply in replies.items() if reply.action is not None), Verdict.SHUT_OUT
    )
    is_open = any(reply.action is None and not reply.blocked for reply in (within_bounds, *answers))
    verdict = Verdict.UNDECIDED if is_open and cause is not Verdict.TIGHT_LIMITS else cause

    limits = [] if replies[Verdict.KNOCKED_OUT].blocked else inquiry.limits
    steps = [relaxations.of_limit(inquiry, each) for each in limits]
    steps += [relaxations.of_frozen(inquiry, name) for name in inquiry.frozen]
    steps += [relaxations.of_fixed(inquiry, name) for name in (_fixed_features(inquiry) if fixed else ())]
    found = [each for each in (yield from together(steps)) if each]
    blocking = yield from _blocking(inquiry, cause, {each.limit for each in found})
    return Diagnosis(
        verdict,
        within_bounds.blocked,
        tuple(blocking),
        tuple(each for each in found if each.limit.kind != "fixed"),
        tuple(each for each in found if each.limit.kind == "fixed"),
        inquiry.partial,
    )


def _fixed_features(inquiry: Inquiry) -> list[str]:
    problem = inquiry.problem
    names = problem.model.features
    return [name for name in names if not problem.actions[name].can_act and inquiry.column(name).in_data]


def _blocking(inquiry: Inquiry, cause: Verdict, enough_alone: set[Limit]) -> Asking[list[Limit]]:
    """An irreducible set. A limit whose lifting is enough alone is in every such set, and needs no query."""
    if cause is Verdict.SHUT_OUT:
        return []
    if cause is Verdict.MISSING_VALUES:
        names = yield from inquiry.irreducible(
            inquiry.frozen, lambda some: inquiry.lifting(inquiry.limits, some)
        )
        return [inquiry.frozen_limit(name) for name in names]
    others = [each for each in inquiry.limits if each.limit not in enough_alone]
    needed = enough_alone | {each.limit for each in (yield from inquiry.irreducible(others, inquiry.lifting))}
    in_order = [*(each.limit for each in inquiry.limits), *map(inquiry.frozen_limit, inquiry.frozen)]
    return [limit for limit in in_order if limit in needed]

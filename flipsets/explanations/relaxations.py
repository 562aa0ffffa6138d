"""The least change to one limit, or to one of today's values, that would give an applicant recourse."""

import math
from decimal import Decimal

import numpy as np

from flipsets.costs import rank
from flipsets.explanations.elastic import Elastic, Minimise, label, quantity
from flipsets.explanations.explanation import Limit, Relaxation, words
from flipsets.explanations.inquiry import Inquiry
from flipsets.explanations.queries import Action, Asking, Query
from flipsets.explanations.values import numeric_levels, other_values
from flipsets.space import Evaluation

#: A rule's least easing is found to so many significant digits, in so many decades from this power of ten.
_DIGITS, _DECADES, _FIRST_DECADE = 6, 24, -9
_VALUE_DIGITS = 5  # of another value of a fixed feature


def of_limit(inquiry: Inquiry, elastic: Elastic) -> Asking[Relaxation | None]:
    """Every action that lifting a limit opens breaks it, so the smallest move is the least easing."""
    limit, name = elastic.limit, elastic.limit.feature
    cost: Minimise | str = Minimise.FEATURES if limit.kind == "max_changes" else Minimise.MOVES
    if name and elastic.sign and not elastic.gradual:
        cost = name
    if (action := (yield from inquiry.action(inquiry.lifting([elastic], cost=cost)))) is None:
        return None
    if elastic.gradual:
        return (yield from _least_easing(inquiry, elastic, action))
    stated = elastic.stated or 0
    if limit.kind == "max_changes":
        count = sum(name in inquiry.problem.actions.features for name in action)
        return Relaxation(limit, f"acting on {count} features ({limit.title})", count, action, count - stated)
    if name is None or (new := action.get(name)) is None:
        return _dropped(limit, action)
    if limit.kind == "horizon":
        return Relaxation(limit, f"a wait of {words(new)} ({limit.title})", new, action, float(new) - stated)
    if not elastic.sign:
        return Relaxation(
            limit, f"{label(inquiry.problem, name)} becoming {words(new)} ({limit.title})", new, action
        )
    return _longer_move(inquiry, elastic, name, new, action)


def of_frozen(inquiry: Inquiry, name: str) -> Asking[Relaxation | None]:
    """A value that would give recourse in place of a missing one."""
    query = inquiry.lifting([], [name], cost=name)
    if (action := (yield from inquiry.action(query))) is None:
        return None
    value = action.get(name, query.replaced[name])
    # The search moved to that value from an arbitrary one, and the effects of such a move are no one's to have.
    if name in action:
        action = yield from inquiry.action(Query(inquiry.row, cost=name, replaced={name: value}))
    if action is None or name in action:
        return None
    text = f"{label(inquiry.problem, name)} being known, and {words(value)}"
    return Relaxation(inquiry.frozen_limit(name), text, value, {name: value} | action)


def of_fixed(inquiry: Inquiry, name: str) -> Asking[Relaxation | None]:
    """Another value of a feature that cannot be acted on, as near to today's as was found."""
    problem, today, column = inquiry.problem, inquiry.today[name], inquiry.column(name)
    tried = other_values(problem, column, today, inquiry.reach)
    replies = yield from inquiry.ask(*(Query(inquiry.row, replaced={name: cell}) for cell in tried))
    for cell, reply in zip(tried, replies, strict=True):
        if (action := reply.action) is None:
            continue
        is_listed = problem.actions[name].values or numeric_levels(problem, column) is not None
        if (
            isinstance(cell, float)
            and isinstance(today, float)
            and today not in column.special
            and not is_listed
        ):
            cell, action = yield from _nearest(inquiry, name, today, cell, action)
        shown = label(problem, name)
        limit = Limit("fixed", f"{shown} cannot be acted on", name, f"features.{name}")
        return Relaxation(limit, f"{shown} being {words(cell)} instead of {words(today)}", cell, action)
    return None


def _dropped(limit: Limit, action: Action) -> Relaxation:
    return Relaxation(limit, f"{limit.title}: dropped", None, action)


def _least_easing(inquiry: Inquiry, elastic: Elastic, action: Action) -> Asking[Relaxation]:
    """The least amount of `_DIGITS` significant digits that works, by bisection on the ranks of such numbers."""
    limit, smallest = elastic.limit, 10 ** (_DIGITS - 1)

    def amount(place: int) -> float:
        decade, digits = divmod(place, 9 * smallest)
        return float(Decimal(smallest + digits).scaleb(_FIRST_DECADE + decade + 1 - _DIGITS))

    past_all = _DECADES * 9 * smallest
    k, action = yield from inquiry.bisect(
        -1, past_all, lambda k: Query(inquiry.row, {elastic: amount(k)}), action
    )
    if k == past_all:
        return _dropped(limit, action)
    text = f"{limit.title}: eased by {words(amount(k))}"
    if elastic.stated is None:
        return Relaxation(limit, text, None, action, amount(k))
    needed = _tidy(elastic.stated + (elastic.sign or 1) * amount(k))
    return Relaxation(limit, f"{text}, to {words(needed)}", needed, action, amount(k))


def _longer_move(
    inquiry: Inquiry, elastic: Elastic, name: str, new: float | str, action: Action
) -> Relaxation:
    """For a bound, a direction or a limit on one feature's move."""
    limit, feature, column = elastic.limit, inquiry.problem.actions[name], inquiry.column(name)
    ends = np.array([column.encode(cell) for cell in (inquiry.today[name] or 0, new)])
    before, after = rank(feature, ends).tolist()
    move = _tidy(after - before, max(abs(after), abs(before)))
    needed = after if limit.kind == "bound" else abs(move)
    size, shown = quantity(feature, abs(move)), label(inquiry.problem, name)
    text = f"a {'rise' if move > 0 else 'fall'} of {size} in {shown}, to {words(new)} ({limit.title})"
    stated = _stated_today(inquiry, name, elastic.sign) if elastic.stated is None else elastic.stated
    return Relaxation(limit, text, needed, action, _tidy(abs(needed - stated), needed))


def _stated_today(inquiry: Inquiry, name: str, sign: int) -> float:
    """A limit on a move that is stated as an expression in today's values."""
    variable = next(each for each in inquiry.problem.space.variables if each.name == name)
    limit = variable.max_increase if sign > 0 else variable.max_decrease
    assert limit is not None
    with np.errstate(all="ignore"):
        return float(Evaluation(inquiry.problem.columns, inquiry.values).value(limit))


def _nearest(
    inquiry: Inquiry, name: str, today: float, works: float, action: Action
) -> Asking[tuple[float, Action]]:
    """Bisect from a value that works towards today's, in whole numbers if both are whole."""
    places = max(_VALUE_DIGITS - 1 - math.floor(math.log10(max(abs(works), abs(today)))), 0)
    scale = 1 if today.is_integer() and works.is_integer() else 10**places
    start, stop = round(today * scale), round(works * scale)
    k, action = yield from inquiry.bisect(
        start, stop, lambda k: Query(inquiry.row, replaced={name: k / scale}), action
    )
    return works if k == stop else k / scale, action


def _tidy(value: float, size: float | None = None) -> float:
    """A sum of short decimals of this size, without the noise of float arithmetic."""
    return round(value, 13 - math.floor(math.log10(abs(size or value or 1))))

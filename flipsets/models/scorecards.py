"""What a scorecard says beside its points: bins for special codes, and reason codes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from flipsets.errors import ModelError
from flipsets.models.inputs import Curve, Input, Levels


@dataclass(frozen=True)
class SpecialBin:
    """A scorecard's bin for the special codes of one feature.

    Either the scorecard names the `codes`, and its curve already holds them, or it only gives `points` for
    whichever codes the problem declares. `required` is false for a bin that no training row fell in.
    """

    codes: tuple[float, ...] = ()
    points: float | None = None
    required: bool = True


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One input of a scorecard, with its baseline points. `code` maps the feature to a reason's index."""

    input: int
    baseline: float
    code: Curve | Levels


@dataclass(frozen=True, eq=False)
class ReasonCodes:
    """A scorecard's own reasons, ranked by the points lost against baselines (gained, if `above`)."""

    codes: tuple[str, ...]
    characteristics: tuple[Characteristic, ...]
    above: bool = False


def bind_special_codes(
    inputs: tuple[Input, ...], bins: Mapping[str, SpecialBin], declared: Mapping[str, tuple[float, ...]]
) -> tuple[tuple[Input, ...], dict[str, SpecialBin]]:
    """Give each special bin's points to the declared codes. Refuses a bin whose codes were not declared."""
    undeclared = [
        name
        for name, special in bins.items()
        if not set(special.codes) <= set(declared.get(name, ()))
        or (special.required and not declared.get(name))
    ]
    if undeclared:
        codes = ", ".join(f"{c:.15g}" for c in sorted({c for name in undeclared for c in bins[name].codes}))
        raise ModelError(
            f"the scorecard has points for special codes of {', '.join(map(repr, undeclared[:3]))}"
            f"{f' and {len(undeclared) - 3} more' if len(undeclared) > 3 else ''}, which are not declared: "
            f"add special = [{codes or '...'}] to the problem, at the top level or for each feature"
            + ("" if codes else " (if the scorecard has none, set has_special = false under [model])")
        )
    bound, result = dict(bins), list(inputs)
    for index, item in enumerate(inputs):
        special, own = bins.get(item.feature), declared.get(item.feature)
        if special and own and special.points is not None and isinstance(item.transform, Curve):
            paid = dict.fromkeys(map(float, own), special.points)
            result[index] = Input(
                item.feature, replace(item.transform, codes={**paid, **item.transform.codes})
            )
            bound[item.feature] = SpecialBin(tuple(paid))
    return tuple(result), bound

"""The options of `load_model`, which are also the keys of a problem file's [model] table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from flipsets import limits
from flipsets.errors import ModelError, suggest
from flipsets.loaders.columns import Column, Raw
from flipsets.models.names import suggest_feature


@dataclass(frozen=True)
class Options:
    features: list[str] | None = None
    categories: dict[str, list[str | bool | int | float]] | None = None
    feature_map: Path | None = None
    trees: Literal["best", "all"] | None = None
    intercept: float | None = None
    closed: Literal["left", "right"] | None = None
    rounded_edges: bool | None = None
    has_special: bool | None = None
    special_bins: dict[str, list[float]] | None = None
    given: tuple[str, ...] = field(default=(), repr=False)

    @staticmethod
    def parse(options: Mapping[str, Any]) -> "Options":
        known = [option.name for option in fields(Options) if option.repr]
        for name in options:
            if name not in known:
                raise ModelError(f"model: unknown option {name!r}; {suggest(name, known)}")
        if not options:
            return Options()
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(Options).validate_python({**options, "given": tuple(options)})
        except ValidationError as error:
            first = error.errors()[0]
            raise ModelError(f"model.{first['loc'][0]}: {first['msg']}, got {first['input']!r:.60}") from None

    def allow(self, kind: str, *names: str) -> None:
        """Refuse any option that this kind of model does not take."""
        for name in self.given:
            if name not in names:
                remedy = f"it takes {', '.join(names)}" if names else "it takes no options"
                raise ModelError(f"model.{name} does not apply to {kind}: {remedy}")

    def columns(self, own: Sequence[str]) -> list[Column]:
        """The raw columns, under the model's own names unless `features` gives others."""
        names = list(own) if self.features is None else self.features
        limits.check_limit("features of the model", len(own), limits.FEATURES)
        if len(names) != len(own):
            raise ModelError(f"model.features: {len(names)} names for a model with {len(own)} columns")
        if len(set(names)) < len(names) or not all(isinstance(name, str) for name in names):
            raise ModelError(
                "the model's columns need distinct names: list them, in order, as model.features"
            )
        for name in self.categories or {}:
            if name not in names:
                raise ModelError(
                    f"model.categories: unknown feature {name!r}; {suggest_feature(name, names)}"
                )
        return [Column(Raw(str(name), categories=(self.categories or {}).get(name))) for name in names]

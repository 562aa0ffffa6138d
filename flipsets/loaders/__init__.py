"""Loaders turn a fitted object or a model file into a `Model`. Only this package imports an ML library."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from flipsets.loaders.options import Options
from flipsets.models import Model


def load_model(source: Any, *, base: Path = Path(), **options: Any) -> Model:
    """A model from a `Model`, a fitted object or the path of a model file. docs/models.md lists the options.

    Relative paths, in `source` and in the options, start from `base`. What cannot be read exactly raises a
    `ModelError` that names the part.
    """
    settings = Options.parse(options)
    if isinstance(source, Model):
        settings.allow("a model that is already loaded")
        return source
    if isinstance(source, str | os.PathLike):
        from flipsets.loaders.files import read_file

        if settings.feature_map:
            settings = replace(settings, feature_map=base / settings.feature_map)
        return read_file(base / source, settings)
    from flipsets.loaders.fitted import read_object

    return read_object(source, settings)

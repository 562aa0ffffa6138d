"""Loaders turn a fitted object or a model file into a `Model`."""

import json
from pathlib import Path
from typing import Any

from flipsets.models import Model


def load_model(source: Any, *, base: Path = Path(), **options: Any) -> Model:
    """A model from a `Model`, a fitted object or a path, which is relative to `base`."""
    from flipsets.models.storage import model_from_json

    if isinstance(source, Model):
        return source
    return model_from_json(json.loads((base / source).read_bytes()))

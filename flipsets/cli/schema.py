"""flipsets schema"""

import json
from argparse import ArgumentParser, Namespace
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    """It has none."""


def run(arguments: Namespace) -> int:
    print(json.dumps(problem_schema(), indent=2))
    return 0


def problem_schema() -> dict[str, Any]:
    """The JSON Schema of a problem file, from the classes that validate one."""
    from pydantic import TypeAdapter, create_model

    from flipsets.actions import Effect, Feature, Rule, Time
    from flipsets.actions.action_set import Settings
    from flipsets.costs import Cost
    from flipsets.decision import Robust
    from flipsets.loaders.options import Options
    from flipsets.spec import Spec

    inline = create_model(
        "InlineModel",
        __base__=Spec,
        intercept=(float, 0),
        coefficients=(dict[str, float | dict[str, float]], ...),
    )
    stored = create_model("ModelFile", __base__=Spec, file=(str, ...))
    either: Any = inline | stored
    schema = create_model(
        "Flipsets problem file",
        __base__=Settings,
        __doc__="A model, its decision, what applicants can change, and what that costs.",
        approve=(str | list[str], ...),
        model=(either, None),
        cost=(Cost, ...),
        robust=(Robust, None),
        features=(dict[str, Feature], {}),
        rules=(list[Rule], []),
        effects=(list[Effect], []),
        time=(Time, None),
    ).model_json_schema()
    options = TypeAdapter(Options).json_schema()["properties"]
    schema["$defs"]["ModelFile"]["properties"] |= {key: options[key] for key in options if key != "given"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}

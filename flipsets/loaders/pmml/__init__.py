"""PMML: scorecards, regressions, trees and ensembles of trees. Entities are never expanded."""

from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from flipsets.errors import ModelError
from flipsets.loaders.options import Options
from flipsets.loaders.pmml.elements import parts, rescaling, unsupported
from flipsets.loaders.pmml.ensembles import read_ensemble
from flipsets.loaders.pmml.fields import Fields
from flipsets.loaders.pmml.regressions import read_general_regression, read_regression
from flipsets.loaders.pmml.scorecards import read_scorecard
from flipsets.loaders.pmml.trees import read_tree
from flipsets.models import Model

_PREAMBLE = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")
_READERS = {
    "Scorecard": read_scorecard,
    "RegressionModel": read_regression,
    "GeneralRegressionModel": read_general_regression,
    "TreeModel": read_tree,
    "MiningModel": read_ensemble,
}


def read_pmml(content: bytes, options: Options) -> Model:
    options.allow("a PMML file")
    root = _parse(content)
    models = [element for element in parts(root) if element.tag not in _PREAMBLE]
    if root.tag != "PMML" or len(models) != 1:
        raise ModelError("expected a PMML document with one model")
    (model,) = models
    if model.tag not in _READERS:
        raise unsupported(model.tag)
    if any(element.get("isScorable") == "false" for element in model.iter()):
        raise unsupported("model that is not scorable")
    if model.tag != "MiningModel":
        if rescaling(model) != (1, 0):
            raise unsupported(f"{model.tag} with rescaleFactor or rescaleConstant")
        if model.get("x-mathContext", "double") != "double":
            raise unsupported(f"{model.tag} that is not in double precision")
    fields = Fields(root, model)
    stand_ins = {name: column.raw.stand_ins for name, column in fields.active.items() if column.raw.stand_ins}
    # The file's decimals are the model: there is no library whose rounding to allow for.
    return replace(
        _READERS[model.tag](model, fields), noise=0.0, source=f"PMML {model.tag}", stand_ins=stand_ins
    )


def _parse(content: bytes) -> Element:
    """The document, without namespaces, since each version of PMML has its own."""
    try:
        root: Element = fromstring(content)
    except DefusedXmlException:
        raise ModelError("the XML declares entities, which are never expanded: remove them") from None
    except ParseError as error:
        raise ModelError(f"not well-formed XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root

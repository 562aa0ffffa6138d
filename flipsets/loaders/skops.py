"""skops files, opened only if every type in them is one that supported scikit-learn models are made of."""

import re
import zipfile
from pathlib import Path

from flipsets import limits
from flipsets.errors import ModelError, missing_extra
from flipsets.loaders.fitted import read_object
from flipsets.loaders.options import Options
from flipsets.loaders.original import quietly
from flipsets.models import Model

# What is trusted beyond skops' own list. skops distrusts trees because a bad node index would crash
# scikit-learn; every node is validated here before the library is asked to predict.
_TRUSTED = re.compile(
    r"""functools\.partial | numpy\.(dtype|clip) | sklearn\.(
        tree\._tree\.Tree | ensemble\._hist_gradient_boosting\.predictor\.TreePredictor
        | calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)
        | compose\._column_transformer\.make_column_selector
        | feature_selection\._univariate_selection\.(f_classif|f_regression|chi2)
        | metrics\._(classification|ranking|regression)\.[a-z0-9_]+_(score|loss|error)
        | metrics\._scorer\._(Curve|Passthrough|Multimetric)?Scorer
        | model_selection\._split\.[A-Za-z]*(KFold|Split)
        | neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer
        | utils\._metadata_requests\.(Method)?MetadataRequest | utils\.validation\.check_array
    )""",
    re.VERBOSE,
)


def read_skops(path: Path, options: Options) -> Model:
    with zipfile.ZipFile(path) as archive:
        if "schema.json" not in archive.namelist():
            raise ModelError("this archive is not a skops file; a points table must be saved as CSV")
        unpacked = sum(part.file_size for part in archive.infolist())
    limits.check_limit("unpacked size in bytes", unpacked, limits.FILE_BYTES)
    try:
        import skops.io
    except ImportError:
        raise missing_extra("reading a skops file", "skops") from None
    types = skops.io.get_untrusted_types(file=path)
    if foreign := [name for name in types if not _TRUSTED.fullmatch(name)]:
        raise ModelError(
            f"the skops file holds {foreign[0]!r:.100}, which could run code. If you trust it, load it in "
            "Python and convert it: flipsets.load_model(estimator).save('model.json')"
        )
    with quietly():
        estimator = skops.io.load(path, trusted=types)
    return read_object(estimator, options)

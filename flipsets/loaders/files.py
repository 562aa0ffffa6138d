"""Model files, told apart by their content. Reading one never runs code from it."""

import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from flipsets import limits
from flipsets.errors import FlipsetsError, ModelError
from flipsets.loaders.options import Options
from flipsets.models import Model
from flipsets.models.validation import checked

PICKLES = (".pkl", ".pickle", ".joblib", ".sav")
#: What a parser raises when a field is absent or holds the wrong kind of thing.
DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ImportError,
)


def read_file(path: Path, options: Options) -> Model:
    try:
        limits.check_limit("size in bytes", path.stat().st_size, limits.FILE_BYTES)
        with np.errstate(all="ignore"):
            return checked(_read(path, path.read_bytes(), options))
    except OSError as error:
        raise ModelError(f"{error.filename or path}: {error.strerror or error}") from None
    except FlipsetsError as error:
        raise ModelError(f"{path}: {error}") from None
    except UnicodeError:
        raise ModelError(
            f"{path}: not UTF-8 text: save the model as JSON, text, PMML or CSV in UTF-8"
        ) from None
    except DAMAGE as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ModelError(f"{path}: the model is damaged ({fault:.150}): export it again") from error


def _read(path: Path, content: bytes, options: Options) -> Model:
    if content.startswith(b"\x80") or path.suffix.lower() in PICKLES:
        raise ModelError(
            "a pickle can run code, so it is never opened. If you trust it, convert it in Python: "
            f"import flipsets, joblib; flipsets.load_model(joblib.load({str(path)!r})).save('model.json')"
        )
    if content.startswith(b"PK\x03\x04"):
        from flipsets.loaders.skops import read_skops

        return read_skops(path, options)
    if content.startswith((b"{L", b"binf")):
        raise ModelError("this is one of XGBoost's binary formats: save it with save_model('model.json')")
    start = content[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith(b"<"):
        from flipsets.loaders.pmml import read_pmml

        return read_pmml(content, options)
    text = content.decode("utf-8-sig")
    if start.startswith((b"{", b"[")):
        return _read_json(json.loads(text), options)
    if start.startswith((b"tree\n", b"tree\r\n")):
        from flipsets.loaders.lightgbm import read_text

        return read_text(text, options)
    from flipsets.loaders.points import read_csv

    return read_csv(text, options)


def _read_json(document: object, options: Options) -> Model:
    if not isinstance(document, dict) or "tree_info" in document:
        raise ModelError("this looks like a dump, which is not the whole model: write it with save_model")
    if "learner" in document:
        from flipsets.loaders.xgboost import read_document

        return read_document(document, options)
    if document and all(isinstance(bins, dict) for bins in document.values()):
        from flipsets.loaders.points import read_toad_json

        return read_toad_json(document, options)
    from flipsets.models.storage import model_from_json

    options.allow("a Flipsets model file")
    return model_from_json(document)

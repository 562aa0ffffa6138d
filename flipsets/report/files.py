"""Filling a template, and putting a finished document in place."""

import base64
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, BinaryIO

import jinja2
from markupsafe import Markup

from flipsets.audit import Audit
from flipsets.batch.output.files import replacing
from flipsets.errors import DataError
from flipsets.report.text import plural
from flipsets.report.wording import formatted

Location = str | os.PathLike[str]


def _code(text: str) -> Markup:
    """Text with its `commands` set as code."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in parts)


_FILTERS: Mapping[str, Callable[..., str]] = {
    "code": _code,
    "show": formatted,
    "plural": plural,
    "count": "{:,}".format,
    "at": "{:.2%}".format,
}


def audit_of(run: Any) -> Audit:
    return run if isinstance(run, Audit) else Audit(run)


def destination(audit: Audit, path: Location | None, name: str, *suffixes: str) -> Path:
    """The file to write: `path`, or else `name` in the run folder. The suffix protects the run's files."""
    if path is None:
        if audit.evidence.folder is None:
            raise DataError(f"this batch has no folder; give a path, such as {name!r}")
        return audit.evidence.folder / name
    if Path(path).suffix.lower() not in (suffixes := (Path(name).suffix, *suffixes)):
        raise DataError(f"{path}: expected the name of a file that ends in {' or '.join(suffixes)}")
    return Path(path)


@contextmanager
def writing_document(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when it is whole. A failure to write is one line."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise DataError(f"{path}: cannot be written: {error.strerror}; choose another place") from None


def write_page(path: Path, template: str, context: Mapping[str, Any], *, scripted: bool) -> Path:
    """One self-contained page. Its policy lets it load nothing, and run only its own script."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("flipsets.report"), autoescape=True, trim_blocks=True
    )
    environment.filters.update(_FILTERS)
    policy, inlined = ["default-src 'none'", "img-src data:", "base-uri 'none'", "form-action 'none'"], {}
    for kind, name in [("style", "report.css"), *([("script", "report.js")] if scripted else [])]:
        source = files("flipsets.report").joinpath("templates", name).read_text("utf-8")
        digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        policy.append(f"{kind}-src 'sha256-{digest}'")
        inlined[kind] = Markup(source)
    page = environment.get_template(template).render(**context, **inlined, policy="; ".join(policy))
    with writing_document(path) as file:
        file.write(page.encode(errors="replace"))
    return path

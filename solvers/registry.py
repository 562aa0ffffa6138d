"""From a spec such as `highs[presolve=off]` to a solver."""

import re
from collections.abc import Callable
from functools import lru_cache
from importlib import metadata

from flipsets.errors import FlipsetsError, suggest
from flipsets.solvers.checked import CheckedSolver
from flipsets.solvers.protocol import Option, Solver

_ENTRY_POINTS = "flipsets.solvers"
_BUILT_IN = ("highs", "cbc", "pyomo:highs", "pyomo:cbc")
_OTHERS = "For another MILP solver write pyomo:NAME, and for the built-in search, search or auto"
_NAME = r"[\w.-]+"
_SPEC = re.compile(rf"\s*({_NAME}(?::{_NAME})?)\s*(?:\[([^\[\]]*)\])?\s*")

_registered: dict[str, Callable[..., Solver]] = {}


def get_solver(spec: str | Solver, /, **options: Option) -> Solver:
    """The solver for a spec (`highs`, `cbc`, `pyomo:NAME`, a registered name) or for a user's object.

    Options go in brackets, `highs[presolve=off,mip_rel_gap=0.01]`, or in keywords. What is returned
    keeps the contract of `CheckedSolver`, and its `name` is the spec with the options.
    """
    if isinstance(spec, str):
        name, written = _parse(spec)
        return _named(name, **{**written, **options})
    if isinstance(spec, type) or not isinstance(spec, Solver):
        raise FlipsetsError(
            f"solver: {spec!r} is not a solver; pass a spec, or an object with name and solve"
        )
    if options:
        raise FlipsetsError(f"solver {spec.name}: options go with a spec; set them on the object instead")
    return spec if isinstance(spec, CheckedSolver) else CheckedSolver(spec, spec.name)


def register_solver(name: str, factory: Callable[..., Solver]) -> None:
    """Make `name` a spec in this process. `factory` is called with the spec's options as keywords."""
    if not re.fullmatch(_NAME, name) or name in _BUILT_IN:
        raise FlipsetsError(f"solver name {name!r}: use a new name of letters, digits, '.', '_' and '-'")
    _registered[name] = factory
    _named.cache_clear()


def available_solvers() -> list[str]:
    """The built-in, registered and plugged-in names. Pyomo may reach more."""
    plugged = metadata.entry_points(group=_ENTRY_POINTS).names
    return list(dict.fromkeys([*_BUILT_IN, *_registered, *sorted(plugged)]))


def split_specs(text: str) -> list[str]:
    """Split a list of specs at the commas that are outside brackets."""
    return [spec for part in re.split(r",(?![^\[]*\])", text) if (spec := part.strip())]


def solver_versions() -> dict[str, str]:
    """The versions of the packages behind the built-in solvers, without importing them."""
    return {package: metadata.version(package) for package in ("highspy", "pulp", "cbcbox", "pyomo")}


@lru_cache(maxsize=64, typed=True)
def _named(name: str, /, **options: Option) -> Solver:
    listed = ",".join(f"{key}={value}" for key, value in options.items())
    isolate = options.pop("isolate", False)
    if not isinstance(isolate, bool):
        raise FlipsetsError(f"solver {name}: isolate cannot be {isolate!r}; write true or false")
    backend = _backend(name, options)
    if isolate or name == "cbc" or name.startswith("pyomo:"):
        from flipsets.solvers.isolated import IsolatedSolver

        backend = IsolatedSolver(backend)
    return CheckedSolver(backend, f"{name}[{listed}]" if listed else name)


def _backend(name: str, options: dict[str, Option]) -> Solver:
    if name == "highs":
        from flipsets.solvers.highs import HighsSolver

        return HighsSolver(options)
    if name == "cbc":
        from flipsets.solvers.cbc import CbcSolver

        return CbcSolver(options)
    if name.startswith("pyomo:"):
        from flipsets.solvers.pyomo_solver import PyomoSolver

        return PyomoSolver(name.removeprefix("pyomo:"), options)
    plugged = metadata.entry_points(group=_ENTRY_POINTS)
    if name not in _registered and name not in plugged.names:
        known = available_solvers()
        hint = suggest(name, known)
        listing = f" Available: {', '.join(known)}" if hint.endswith("?") else ""
        raise FlipsetsError(f"unknown solver {name!r}; {hint}{listing}. {_OTHERS}")
    try:
        return (_registered.get(name) or plugged[name].load())(**options)
    except Exception as error:
        raise FlipsetsError(f"solver {name} could not be set up: {error}") from error


def _parse(spec: str) -> tuple[str, dict[str, Option]]:
    match = _SPEC.fullmatch(spec)
    items = [item.partition("=") for item in split_specs(match[2] or "")] if match else []
    options = {key.strip(): _value(value.strip()) for key, _, value in items}
    if not match or len(options) < len(items) or "" in options or "" in options.values():
        raise FlipsetsError(f"solver {spec!r}: write NAME or NAME[key=value,key=value], each key once")
    return match[1], options


def _value(text: str) -> Option:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(text.lower(), text)

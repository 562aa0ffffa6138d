"""How kernels are compiled: by Numba, without the GIL, once per installation."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

#: Casts for indices. An unsigned one spares a look-up the test for a negative index.
unsigned, signed = cast(Callable[[Any], int], np.uint64), cast(Callable[[Any], int], np.int64)


#: An array of records. A field reads as an attribute in compiled code.
Records = Any

_PACKAGE = Path(__file__).parents[1]
#: What kernels use from outside their own subpackage.
_SHARED = ("compiled/*.py", "costs.py", "engine.py", "options.py")
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


@cache
def _digest(subpackage: str) -> str:
    files = [
        file for pattern in (f"{subpackage}/**/*.py", *_SHARED) for file in sorted(_PACKAGE.glob(pattern))
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def kernel(function: F, allocates: bool = True) -> F:
    """Compile a function that Python calls, and cache its machine code on disk.

    Numba notices edits to the function's own file only, so the cache's name carries a digest of all that it may use.
    """
    function.__qualname__ += "_" + _digest(function.__module__.split(".")[1])
    return cast(F, numba.njit(cache=True, nogil=True, _nrt=allocates, **_OPTIONS)(function))


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing itself; see `inner`."""
    return kernel(function, allocates=False)


def routine(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, register_jitable(_nrt=True, **_OPTIONS)(function))


def inner(function: F) -> F:
    """Compile a routine that allocates nothing, and so needs no reference counts on its arrays."""
    return cast(F, register_jitable(_nrt=False, **_OPTIONS)(function))


def small(function: F) -> F:
    """An `inner` routine whose machine code is copied into each caller, because a call would take as long."""
    return cast(F, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def either(without: F, given: F) -> F:
    """An `inner` routine that is `without` if its second argument is None, else `given`. Only one is compiled."""

    def chosen(*arguments: Any) -> Any:
        return (without if arguments[1] is None else given)(*arguments)

    @overload(chosen, jit_options={"_nrt": False, **_OPTIONS}, strict=False)  # type: ignore[untyped-decorator]
    def choose(*kinds: Any) -> F:
        return without if kinds[1] == numba.none else given

    return cast(F, chosen)


def inlined(function: F) -> F:
    """Compile a function as part of its one caller. Each level of calls optimises all below it once more."""
    return cast(F, numba.njit(inline="always")(function))


@inner
def span(begin: int, end: int) -> range:
    """A range of unsigned indices."""
    return range(unsigned(begin), unsigned(end))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, that a wait is for compilation."""

    done = False

    def on_start(self, started: Any) -> None:
        if not self.done and started.data["dispatcher"].py_func.__module__.startswith("flipsets."):
            self.done = True
            print(
                "flipsets: compiling the search; this happens once per installation and kind of model",
                file=sys.stderr,
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

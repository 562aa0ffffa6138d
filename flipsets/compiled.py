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


@cache
def _digest(folder: Path) -> str:
    files = [*sorted(folder.glob("*.py")), Path(__file__), Path(__file__).with_name("references.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def kernel(function: F, allocates: bool = True) -> F:
    """Compile a function that Python calls, and cache its machine code on disk.

    Numba notices edits to the function's own file only, so the cache's name carries a digest of its folder.
    """
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    return cast(F, numba.njit(cache=True, nogil=True, **options)(function))


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing itself; see `inner`."""
    return kernel(function, allocates=False)


def routine(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=True)(function))


def inner(function: F) -> F:
    """Compile a routine that allocates nothing, and so needs no reference counts on its arrays."""
    return cast(F, register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function))


def either(without: F, given: F) -> F:
    """An `inner` routine that is `without` if its second argument is None, else `given`. Only one is compiled."""

    def chosen(*arguments: Any) -> Any:
        return (without if arguments[1] is None else given)(*arguments)

    @overload(
        chosen, jit_options={"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}, strict=False
    )  # type: ignore[untyped-decorator]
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

"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# These flags let sums vectorise. The rest of `fastmath=True` would make `isnan` return False.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _Cache(FunctionCache):
    """Numba's disk cache, less its loading of the whole compiler, which a compiled kernel does not need."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self.allocates = allocates

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self.allocates:
            rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def jit(function: Function, allocates: bool = False) -> Function:
    """Compile `function` on first use, free of the GIL, and cache it on disk where a folder is writable.

    Unless it `allocates` arrays, it goes without Numba's reference counts, which every slice would update.
    """
    kernel = numba.njit(function, nogil=True, _nrt=allocates, **_OPTIONS)
    with suppress(RuntimeError):
        kernel._cache = _Cache(function, allocates)
    return kernel


def allocating(function: Function) -> Function:
    """`jit` for a kernel that makes arrays of its own."""
    return jit(function, allocates=True)


def callee(function: Function) -> Function:
    """Mark a function that only kernels call. Having no entry from Python, it compiles sooner."""
    return numba.njit(function, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)


def inline(function: Function) -> Function:
    """Mark a small helper of kernels, which is compiled into its callers and cannot be called from Python."""
    return numba.njit(function, inline="always")


variable: Callable[[int], int] = numba.intp
"""Passes a constant to a callee as a plain integer. Numba would otherwise compile the callee for each value."""

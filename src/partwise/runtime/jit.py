"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# These flags let sums vectorise. The rest of `fastmath=True` would make `isnan` return False.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def jit(function: Function) -> Function:
    """Compile `function` on first use, free of the GIL, and cache it on disk where a folder is writable."""
    kernel = numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):
        kernel.enable_caching()
    return kernel


def inline(function: Function) -> Function:
    """Mark a small helper of kernels, which is compiled into its callers and cannot be called from Python."""
    return numba.njit(function, inline="always")

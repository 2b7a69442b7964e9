"""What a file may claim, and how a reader fails."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from partwise.runtime.errors import InputError

MOST_TEXT_BYTES = 2**31
MOST_VALUES = 4_000_000_000
LONGEST_EMPTY_SIDE = 20_000_000
LARGEST_LOADED_BYTES = 2**30
BEST_COMPRESSION = 2_000  # values per byte; deflate, the best that these formats use, reaches 1,032


def check_size(
    path: Path,
    shape: Sequence[int],
    stored: int | None = None,
    *,
    on_disk: bool = False,
    per_byte: float = BEST_COMPRESSION,
) -> None:
    """Refuse a matrix by its header alone.

    `stored` counts the entries of a sparse one. `per_byte` is the most values that the format packs in a byte.
    """
    stored = math.prod(map(int, shape)) if stored is None else stored
    claim = f"{path} claims a matrix of {' x '.join(f'{side:,}' for side in shape)} with {stored:,} values"
    if min(*shape, stored, 0) < 0 or stored > per_byte * _bytes_in(path):
        raise InputError(f"{claim}, more than it can hold: it is damaged or cut short")
    if max(shape, default=0) > max(LONGEST_EMPTY_SIDE, stored):
        raise InputError(
            f"{claim}; the limit for a side that is longer than the number of values is "
            f"{LONGEST_EMPTY_SIDE:,}, so remove the empty rows and columns"
        )
    if stored > MOST_VALUES and not on_disk:
        raise InputError(
            f"{claim}; the limit in memory is {MOST_VALUES:,}, so factorize it from .npy, .h5ad or Zarr "
            "with --on-disk"
        )


def stays_on_disk(on_disk: bool | None, n_bytes: int) -> bool:
    """Whether to leave a matrix in its file. Where `on_disk` is None, its size decides."""
    return n_bytes > LARGEST_LOADED_BYTES if on_disk is None else on_disk


def _bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into one error that names the file."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"{path} cannot be read as {kind}: {cause}") from error


def require(module: str, purpose: str, extra: str = "formats") -> ModuleType:
    """Import an optional package, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise InputError(f'{purpose} needs {package}: pip install "partwise[{extra}]"') from error

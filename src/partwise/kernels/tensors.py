"""The innermost kernels for arrays on a device, in the array API. Each does what its Numba namesake does."""

from typing import Any

from partwise.runtime.devices import like, namespace, to_host
from partwise.runtime.types import Array

_CELLS = 2**24  # widened to float64 at a time


def inner(first: Any, second: Any) -> float:
    xp = namespace(first)
    first, second = xp.reshape(first, (-1,)), xp.reshape(second, (-1,))
    runs = (slice(start, start + _CELLS) for start in range(0, len(first), _CELLS))
    return float(sum(xp.astype(first[run], xp.float64) @ xp.astype(second[run], xp.float64) for run in runs))


def inner_with_log(values: Any, ratios: Any) -> float:
    xp = namespace(values)
    return float(xp.sum(values * xp.log(xp.where(ratios > 0, ratios, 1.0)), dtype=xp.float64))


def summarize(values: Any) -> tuple[float, float, int]:
    xp = namespace(values)
    return float(xp.sum(values, dtype=xp.float64)), inner(values, values), int(xp.count_nonzero(values))


def column_sums(matrix: Any) -> Array:
    xp = namespace(matrix)
    return to_host(xp.sum(matrix, axis=0, dtype=xp.float64))


def extrapolate(values: Any, previous: Any, momentum: float) -> None:
    ahead = namespace(values).clip(values + momentum * (values - previous), min=0)
    previous[...], values[...] = values, ahead


def extrapolate_ratio(values: Any, previous: Any, momentum: float, floor: float) -> None:
    xp = namespace(values)
    new = xp.clip(values, min=floor)
    middle, move = new + previous, momentum * (new - previous)
    previous[...] = new
    values[...] = xp.clip(new * xp.clip((middle + move) / (middle - move), 1 / 3, 3), min=floor)


def sweep_rows(gram: Any, targets: Any, codes: Any, diagonal: Any, sweeps: int) -> None:
    xp, curvatures = namespace(codes), to_host(gram).diagonal().tolist()
    gram, wanted, tile = like(gram, codes), like(targets.T, codes), like(codes.T, codes)
    others = gram - gram * xp.eye(len(gram), dtype=gram.dtype, device=gram.device)
    own = 0.0 if diagonal is None else like(diagonal, codes)
    for _ in range(sweeps):
        for component, curvature in enumerate(curvatures):
            if curvature > 0:
                pull = wanted[component] - others[component] @ tile
                tile[component] = xp.clip(pull / (curvature + own), min=0)
    codes[...] = tile.T

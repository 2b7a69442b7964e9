"""The multiplicative rule, for either factor."""

from partwise.runtime.devices import namespace
from partwise.runtime.types import Array


def multiplied(factor: Array, gain: Array, positive: Array, negative: Array | None = None) -> Array:
    """`factor` after one update, where half the gradient is `positive - negative - gain`.

    With no `negative` term, `gain` has no negative cell and the factor is multiplied by `gain / positive`.
    Otherwise this is the rule of Sha, Saul and Lee for any signs.
    """
    floor = 1e-15 if factor.itemsize == 4 else 1e-75  # any smaller, and products would turn denormal and slow
    if negative is None:
        return (factor * gain / (positive + floor)).clip(min=floor)
    root = namespace(factor).sqrt((gain * gain + 4 * positive * negative).clip(min=0))
    return (factor * (gain + root) / (2 * positive + floor)).clip(min=floor)

"""From the parameters of `NMF` to what its solver needs, with one clear error for each bad one."""

from typing import Any

import numpy as np

from partwise.data.checks import as_matrix, check_values
from partwise.estimators.validation import check_amount, check_choice, check_count
from partwise.runtime.devices import to_host
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import as_dense
from partwise.runtime.types import Array, Matrix
from partwise.solver.nmf.divergence import Divergence, MultiplicativeDivergence
from partwise.solver.nmf.first_step import Start
from partwise.solver.nmf.frobenius import Frobenius, MultiplicativeFrobenius
from partwise.solver.nmf.penalty import Penalty, Side
from partwise.solver.nmf.problem import Totals
from partwise.solver.nmf.rule import Rule
from partwise.solver.nmf.starts import nndsvd_parts, random_parts, rotated_parts
from partwise.solver.nmf.step import Method

_FIRST_ERROR = 0.1  # the relative squared error that the automatic ridge assumes until the fit does better
_POWERS = {"frobenius": 2, "kullback-leibler": 1, "kl": 1, 2: 2, 1: 1}
_RULES: dict[int, tuple[type[Rule], type[Rule]]] = {
    2: (Frobenius, MultiplicativeFrobenius),
    1: (Divergence, MultiplicativeDivergence),
}
_STARTS: dict[str | None, Start] = {
    None: rotated_parts,
    "random": random_parts,
    **dict.fromkeys(("nndsvd", "nndsvda", "nndsvdar"), nndsvd_parts),
    "custom": rotated_parts,
}


def rule_of(model: Any) -> Rule:
    check_choice("beta_loss", model.beta_loss, _POWERS)
    check_choice("solver", model.solver, ("auto", "cd", "mu"))
    return _RULES[_POWERS[model.beta_loss]][model.solver == "mu"]()


def start_of(model: Any) -> Start:
    check_choice("init", model.init, _STARTS)
    return _STARTS[model.init]


def value_rules(model: Any) -> dict[str, Any]:
    """The arguments of `check_values` for the model's data."""
    check_choice("negative", model.negative, ("error", "fit"))
    check_choice("unstored", model.unstored, ("zero", "missing"))
    if model.negative == "fit" and type(rule_of(model)) is not Frobenius:
        raise InputError('negative="fit" needs the Frobenius loss and the default solver')
    hint = 'clip them to zero, or fit them as they are with the Frobenius loss and negative="fit"'
    return {"signed": model.negative == "fit", "missing": True, "hint": hint}


def rank_of(model: Any, shape: tuple[int, int], H: Any = None, W: Any = None) -> int:
    if model.n_components is None or (isinstance(model.n_components, str) and model.n_components == "auto"):
        return len(H) if H is not None else np.shape(W)[1] if W is not None else min(shape)
    rank = check_count("n_components", model.n_components)
    if rank > min(shape) and model.fixed_components is None:
        raise InputError(
            f"n_components={rank} is more than the data can have (n_samples={shape[0]}, "
            f"n_features={shape[1]}); choose at most {min(shape)}"
        )
    return rank


def method_of(model: Any, totals: Totals, n_columns: int, rank: int) -> Method:
    """The rule and the penalty, whose weights are set by the data's `totals`."""
    rule, fixed = rule_of(model), None
    if model.fixed_components is not None:
        fixed = check_factor("fixed_components", model.fixed_components, (None, n_columns)).T
        if fixed.shape[1] > rank:
            raise InputError(f"n_components={rank} must count the {fixed.shape[1]} fixed_components too")
    codes, parts, plain_ridge = _scikit_learn_penalty(model, totals.rows, n_columns)
    # Each weight is the scale of the loss over the penalty's value for a model as large as the data.
    size = totals.squares if rule.power == 2 else totals.total
    squares = totals.squares * totals.rows * n_columns / totals.weight if totals.squares else 1.0
    code_weight = check_amount("sparsity", model.sparsity) * size / np.sqrt(squares * totals.rows * rank)
    part_weight = (
        check_amount("component_sparsity", model.component_sparsity)
        * size
        / np.sqrt(squares * n_columns * rank)
    )
    ridge = (
        _automatic_ridge(totals, n_columns, rank)
        if model.ridge == "auto"
        else check_amount("ridge", model.ridge)
    )
    penalty = Penalty(
        Side(codes.l1, codes.l2, codes.tied + code_weight),
        Side(parts.l1, parts.l2, parts.tied + part_weight),
        plain_ridge + ridge * size / squares,
        0 if fixed is None else fixed.shape[1],
        bool(model.sum_to_one),
        2 * ridge / squares / _FIRST_ERROR if model.ridge == "auto" and not plain_ridge else 0.0,
    )
    return Method(rule, penalty, fixed, extrapolate=model.solver != "mu")


def given_start(
    model: Any, method: Method, W: Any, H: Any, shape: tuple[int, int], rank: int
) -> tuple[Array, Array | None] | None:
    """Copies of the parts and codes that the user gave, if any."""
    if H is None:
        if W is not None or model.init == "custom":
            raise InputError('a given start needs H: call fit(X, H=H) or fit(X, W=W, H=H) with init="custom"')
        return None
    if model.init not in (None, "custom"):
        raise InputError(f'W and H are a start of your own, but init={model.init!r}; set init="custom"')
    parts = check_factor("H", H, (rank, shape[1])).T.copy()
    if method.fixed is not None:
        parts[:, : method.fixed.shape[1]] = method.fixed
    return parts, None if W is None else check_factor("W", W, (shape[0], rank))


def check_factor(name: str, factor: Any, shape: tuple[int | None, int]) -> Array:
    """A given factor as a dense non-negative array of this `shape`, where None is any number of rows."""
    factor = as_matrix(factor, name)
    factor = as_dense(factor)
    if factor.shape != (shape[0] or len(factor), shape[1]):
        raise InputError(f"{name} must have shape ({shape[0] or 'any'}, {shape[1]}), not {factor.shape}")
    check_values(factor, name, signed=False)
    return factor


def check_weights(name: str, weights: Any, shape: tuple[int, ...], dtype: Any) -> Matrix | None:
    """Weights for the rows or for the cells of a matrix."""
    if weights is None:
        return None
    weights = to_host(weights)
    if len(shape) == 1:
        weights = np.full(shape, weights) if np.isscalar(weights) else np.asarray(weights)
    if np.shape(weights) != shape:
        raise InputError(f"{name} must have shape {shape}, to match X, not {np.shape(weights)}")
    matrix = as_matrix(weights[:, None] if len(shape) == 1 else weights, name).astype(dtype, copy=False)
    check_values(matrix, name, signed=False)
    if not matrix.max() > 0:
        raise InputError(f"{name} is zero everywhere; at least one weight must be positive")
    return matrix[:, 0] if len(shape) == 1 else matrix


def _automatic_ridge(totals: Totals, n_columns: int, rank: int) -> float:
    """0, unless most cells are missing: then nothing else would keep the values fitted to them in bounds."""
    cells = totals.height * n_columns
    if 2 * totals.missing <= cells:
        return 0.0
    freedom = min(rank * (totals.height + n_columns) / max(cells - totals.missing, 1), 0.75)
    return 3 * _FIRST_ERROR * freedom / (1 - freedom)


def _scikit_learn_penalty(model: Any, n_rows: float, n_columns: int) -> tuple[Side, Side, float]:
    on_codes, share = (
        n_columns * check_amount("alpha_W", model.alpha_W),
        check_amount("l1_ratio", model.l1_ratio, 1),
    )
    on_parts = n_rows * check_amount("alpha_H", model.alpha_W if model.alpha_H == "same" else model.alpha_H)
    if on_codes and on_parts:
        return (
            Side(on_codes * share, on_codes * (1 - share)),
            Side(on_parts * share, on_parts * (1 - share)),
            0.0,
        )
    # Alone, either would be dodged, so it is measured with the other factor at unit length.
    return Side(tied=on_codes * share), Side(tied=on_parts * share), (on_codes + on_parts) * (1 - share)

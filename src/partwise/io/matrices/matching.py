"""Giving new data the columns that a model was fitted on."""

from collections import Counter
from dataclasses import replace

from scipy import sparse

from partwise.io.dataset import Dataset, Recipe, listed
from partwise.runtime.errors import InputError


def match_columns(dataset: Dataset, recipe: Recipe) -> Dataset:
    """`dataset` with the recipe's columns: by name where both have names, and otherwise by position."""
    if recipe.column_names is not None and _share(dataset.row_names, recipe) > max(
        _share(dataset.column_names, recipe), 0.5
    ):
        dataset = dataset.transposed()
        dataset.notes.append("turned: the model's columns are this file's rows")
    if recipe.column_names is None or dataset.column_names is None:
        return _by_position(dataset, recipe)
    if dataset.column_names == recipe.column_names:
        return dataset
    if dataset.absent_is_zero:
        dataset = _with_zeros(dataset, sorted(set(recipe.column_names) - set(dataset.column_names)))
    return _by_name(dataset, recipe.column_names)


def _share(names: list[str] | None, recipe: Recipe) -> float:
    return len(set(names or ()) & set(recipe.column_names or ())) / recipe.n_columns


def _by_position(dataset: Dataset, recipe: Recipe) -> Dataset:
    n_rows, n_columns = dataset.values.shape
    if n_columns != recipe.n_columns:
        way_out = (
            "give --transpose or --no-transpose" if n_rows == recipe.n_columns else "give the same columns"
        )
        raise InputError(
            f"{dataset.path} has {n_columns:,} columns, but the model was fitted on {recipe.n_columns:,}, "
            f"and there are no names to match; {way_out}"
        )
    if recipe.column_names is not None or dataset.column_names is not None:
        dataset.notes.append("columns are matched by position, as only one side has names")
    return dataset


def _with_zeros(dataset: Dataset, names: list[str]) -> Dataset:
    zeros = sparse.csr_array((dataset.values.shape[0], len(names)))
    values = sparse.hstack([dataset.values, zeros], format="csr")
    return replace(dataset, values=values, column_names=dataset.feature_ids + names)


def _by_name(dataset: Dataset, wanted: list[str]) -> Dataset:
    names = dataset.feature_ids
    # Letter case is ignored unless it tells the model's columns apart.
    fold = len({name.casefold() for name in wanted}) == len(set(wanted)) and not set(wanted) <= set(names)
    positions = {key: column for column, key in enumerate(_keys(names, fold))}
    keys = _keys(wanted, fold)
    if absent := [name for name, key in zip(wanted, keys, strict=True) if key not in positions]:
        raise InputError(
            f"{dataset.path} lacks {len(absent):,} of the model's {len(wanted):,} columns: {listed(absent)}; "
            "add them, or fit again on the columns that both files have"
        )
    columns = [positions.pop(key) for key in keys]
    if positions:
        dataset.notes.append(
            f"not in the model, so left out: {listed([names[j] for j in positions.values()])}"
        )
    return dataset.select_columns(columns)


def _keys(names: list[str], fold: bool) -> list[tuple[str, int]]:
    """Each name with the number of its occurrence, since gene symbols repeat."""
    seen: Counter[str] = Counter()
    keys = []
    for name in map(str.casefold, names) if fold else names:
        seen[name] += 1
        keys.append((name, seen[name]))
    return keys

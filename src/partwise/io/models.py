"""Model files: an npz archive of arrays, with a JSON header that says how they fit together."""

import dataclasses
import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from partwise import __version__
from partwise.io.dataset import Recipe
from partwise.io.limits import reading
from partwise.io.npz import npz_shapes
from partwise.io.outputs import output_file
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array

FORMAT = 1

# The only classes that a file can name. Files hold the name alone, so a class may move but not be renamed.
_HOMES = {
    "CCF": "estimators.concept.ccf",
    "Calibration": "estimators.reconstruction.calibration",
    "CellClassifier": "scenes.classifier",
    "ClassModels": "estimators.reconstruction.class_models",
    "ClassTree": "estimators.reconstruction.combination",
    "Cones": "estimators.reconstruction.class_models",
    "Network": "scenes.network",
    "Rule": "estimators.reconstruction.decision",
    "Subspaces": "estimators.reconstruction.class_models",
    "Texture": "scenes.texture",
    "ViewModels": "scenes.evidence",
    "CNMF": "estimators.concept.cnmf",
    "ConceptFactorization": "estimators.concept.cf",
    "Consensus": "solver.nmf.consensus",
    "Constraints": "supervision.constraints",
    "Features": "guidance.views",
    "GNMF": "estimators.concept.gnmf",
    "Graph": "guidance.graph",
    "GuidedClustering": "estimators.guided",
    "Kernel": "data.kernel",
    "LCCF": "estimators.concept.lccf",
    "NMF": "estimators.parts.nmf",
    "PCCF": "estimators.concept.pccf",
    "Recipe": "io.dataset",
    "ReconstructionClassifier": "estimators.reconstruction.classifier",
    "SSKK": "estimators.concept.sskk",
    "SceneLabeler": "scenes.labeler",
    "View": "guidance.views",
}


def save(model: Any, path: str | Path, *, recipe: Recipe | None = None) -> None:
    """Write a fitted estimator to `path`, whole or not at all.

    Parameters
    ----------
    model : estimator
        Any fitted partwise estimator. Its `callback` and `checkpoint` are not kept.
    path : str or Path
        The file, by convention `model.npz`.
    recipe : Recipe, optional
        The `recipe` of the data from `read_matrix`: its column names, vocabulary or image settings. With
        it, `partwise apply` reads new material in the same way.
    """
    if not hasattr(model, "get_params") or not any(name.endswith("_") for name in vars(model)):
        raise InputError(f"this {type(model).__name__} is not a fitted estimator; call fit before save")
    arrays: dict[str, Any] = {}
    content = {"model": _encode(model, arrays, "model"), "recipe": _encode(recipe, arrays, "recipe")}
    header = json.dumps({"format": FORMAT, "written_by": __version__, **content})
    with output_file(Path(path)) as temporary, temporary.open("wb") as file:
        np.savez(file, partwise=np.frombuffer(header.encode(), np.uint8), **arrays)


def load(path: str | Path) -> Any:
    """Read an estimator that `save` or a command wrote. No code in the file is ever run."""
    return _read(Path(path))[0]


def load_with_recipe(path: str | Path) -> tuple[Any, Recipe]:
    """The estimator in a model file, and its `Recipe`. If none was saved, it is the estimator's columns."""
    model, recipe = _read(Path(path))
    names = list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None
    return model, recipe or Recipe(n_columns=getattr(model, "n_features_in_", 0), column_names=names)


def _read(path: Path) -> tuple[Any, Recipe | None]:
    with reading(path, "a partwise model (it is cut short, damaged or of another kind)"):
        if "partwise" not in npz_shapes(path):
            raise InputError(f"{path} is an npz file, but not a partwise model; give a model.npz")
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["partwise"].tobytes())
            if header["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {header['format']}, from the newer partwise {header['written_by']}; "
                    f"this one reads format {FORMAT}, so install that version or a later one"
                )
            model, recipe = _decode(header["model"], arrays), _decode(header["recipe"], arrays)
            if not hasattr(model, "get_params") or not isinstance(recipe, Recipe | None):
                raise ValueError("it holds no estimator")
            return model, recipe


def _encode(value: Any, arrays: dict[str, Array], place: str) -> Any:
    """`value` as JSON, with its arrays moved to `arrays`. Each JSON object is a type's tag and content."""

    def items(values: Any) -> list[Any]:
        return [_encode(item, arrays, place) for item in values]

    match value:
        case np.generic():
            return {"scalar": _encode(np.asarray(value), arrays, place)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return items(value)
        case tuple():
            return {"tuple": items(value)}
        case range():
            return {"range": [value.start, value.stop, value.step]}
        case dict():
            return {"dict": [items(pair) for pair in value.items()]}
        case Path():
            return str(value)
        case np.random.RandomState():
            return {"random_state": items(value.get_state())}
        case np.ndarray() if value.dtype == object:
            return {"objects": [value.shape, items(value.flat)]}
        case np.ndarray():
            arrays[key := f"array_{len(arrays)}"] = value
            return {"array": key}
        case _ if sparse.issparse(value):
            csr = value.tocsr()
            tag = "csr_matrix" if sparse.isspmatrix(value) else "csr_array"
            return {tag: [csr.shape, *items([csr.data, csr.indices, csr.indptr])]}
        case _ if type(value).__name__ in _HOMES and type(value) is _class_named(type(value).__name__):
            state = {name: _encode(item, arrays, f"{place}.{name}") for name, item in _state(value).items()}
            return {"object": [type(value).__name__, state]}
        case _ if hasattr(value, "__array__"):
            return _encode(np.asarray(value), arrays, place)
    raise InputError(
        f"{place} is a {type(value).__name__}, and a model file holds no code or foreign objects; "
        "use a built-in setting, or keep this model with pickle"
    )


def _state(value: Any) -> dict[str, Any]:
    if not hasattr(value, "get_params"):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {name: item for name, item in value.__getstate__().items() if name not in _NOT_KEPT}


_NOT_KEPT = {"callback", "checkpoint", "_sklearn_version"}


def _decode(node: Any, arrays: Any) -> Any:
    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"array": key}:
            return arrays[key]
        case {"scalar": array}:
            return _decode(array, arrays)[()]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"range": bounds}:
            return range(*bounds)
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"random_state": state}:
            generator = np.random.RandomState(0)
            generator.set_state(tuple(_decode(state, arrays)))
            return generator
        case {"objects": [shape, items]}:
            return np.fromiter(_decode(items, arrays), object, len(items)).reshape(shape)
        case {"csr_matrix": [shape, *parts]} | {"csr_array": [shape, *parts]}:
            container = sparse.csr_matrix if "csr_matrix" in node else sparse.csr_array
            matrix = container(tuple(_decode(parts, arrays)), tuple(shape))
            matrix.check_format(full_check=True)  # the kernels trust every index
            return matrix
        case {"object": [name, state]} if name in _HOMES:
            return _restore(_class_named(name), {key: _decode(item, arrays) for key, item in state.items()})
        case dict():
            raise ValueError(f"it holds an unknown kind of object, {str(node)[:40]}")
    return node


def _restore(kind: type, state: dict[str, Any]) -> Any:
    # Estimators start from their defaults, so that old files gain the parameters added since.
    value = kind() if hasattr(kind, "get_params") else object.__new__(kind)
    for name, item in state.items():
        if name.startswith("__") or callable(getattr(kind, name, None)):
            raise ValueError(f"it would replace the method {name}")
        object.__setattr__(value, name, item)
    return value


def _class_named(name: str) -> type:
    return getattr(import_module(f"partwise.{_HOMES[name]}"), name)

"""Fast non-negative factorization: find parts, cluster with hints, label image regions."""

import gc
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without scikit-learn or Numba.
_HOMES = {
    "CCF": "estimators.concept.ccf",
    "CNMF": "estimators.concept.cnmf",
    "ConceptFactorization": "estimators.concept.cf",
    "Constraints": "supervision.constraints",
    "GNMF": "estimators.concept.gnmf",
    "GuidedClustering": "estimators.guided",
    "InputError": "runtime.errors",
    "LCCF": "estimators.concept.lccf",
    "NMF": "estimators.parts.nmf",
    "PCCF": "estimators.concept.pccf",
    "ReconstructionClassifier": "estimators.reconstruction.classifier",
    "SSKK": "estimators.concept.sskk",
    "SceneLabeler": "scenes.labeler",
    "choose_rank": "estimators.parts.rank",
    "clustering_accuracy": "supervision.metrics",
    "colour_histograms": "scenes.grid",
    "draw_labels": "supervision.sampling",
    "draw_pairs": "supervision.sampling",
    "load": "io.models",
    "nnls": "solver.nnls",
    "normalized_mutual_information": "supervision.metrics",
    "read_image": "io.images",
    "plot_class_tree": "report.scene_figures",
    "plot_clusters": "report.figures",
    "plot_components": "report.figures",
    "plot_confusion": "report.scene_figures",
    "plot_consensus": "report.figures",
    "plot_convergence": "report.figures",
    "plot_dispersion": "report.scene_figures",
    "plot_overlay": "report.scene_figures",
    "plot_rank_curve": "report.figures",
    "read_labels": "io.labels",
    "read_matrix": "io.matrices.read",
    "read_pairs": "io.pairs",
    "save": "io.models",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'partwise' has no attribute {name!r}")
    collecting = gc.isenabled()
    gc.disable()  # importing Numba makes many objects and no garbage
    try:
        value = globals()[name] = getattr(import_module(f"partwise.{_HOMES[name]}"), name)
    finally:
        if collecting:
            gc.enable()
    return value


def __dir__() -> list[str]:
    return __all__

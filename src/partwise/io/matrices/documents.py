"""Documents, from a column or a folder, as tf-idf."""

import unicodedata
from pathlib import Path

import numpy as np
from scipy import sparse

from partwise.io.dataset import Dataset, Recipe, Request, counted
from partwise.io.text import read_text
from partwise.runtime.errors import InputError

SUFFIXES = {".txt", ".text", ".md", ".rst", ""}
_MOST_WORDS = 50_000
_FEW_DOCUMENTS = 20  # with fewer, rare words are most of what there is


def read_documents(request: Request, files: list[Path]) -> Dataset:
    """One row for each text file."""
    return from_texts(request, [read_text(file, request.encoding) for file in files])


def from_texts(request: Request, texts: list[str]) -> Dataset:
    """Rows of unit length that hold (1 + log count) x idf, over a new vocabulary or the saved one."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    if request.recipe is None:
        least = 1 if len(texts) < _FEW_DOCUMENTS else 2
        counter = CountVectorizer(stop_words="english", min_df=least, max_features=_MOST_WORDS)
    elif request.recipe.idf is None:
        raise InputError(f"{request.path} holds documents, but the model was not fitted on documents")
    else:
        counter = CountVectorizer(vocabulary=request.recipe.column_names)
    normal = (unicodedata.normalize("NFKC", text) for text in texts)
    try:
        counts = sparse.csr_array(counter.fit_transform(normal), dtype=float)
    except ValueError as error:
        raise InputError(f"{request.path}: the documents share no words, apart from stop words") from error
    counts.sort_indices()
    n_holding = np.bincount(counts.indices, minlength=counts.shape[1])
    saved = request.recipe.idf if request.recipe else None
    idf = 1 + np.log((1 + len(texts)) / (1 + n_holding)) if saved is None else saved
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    notes = [
        "read as tf-idf, without English stop words" + " or words of one document" * (counter.min_df > 1)
    ]
    if n_empty := int((np.diff(counts.indptr) == 0).sum()):
        notes.append(f"rows of zeros: {counted(n_empty, 'document')} with no word of the vocabulary")
    return Dataset(
        values=normalize(counts, copy=False),
        column_names=counter.get_feature_names_out().tolist(),
        texts=texts,
        notes=notes,
        recipe=Recipe(idf=idf),
    )

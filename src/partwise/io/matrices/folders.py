"""A folder as data: Zarr, a Matrix Market file with its names, images or documents."""

from dataclasses import replace

from partwise.io import images
from partwise.io.dataset import Dataset, Request, counted, listed
from partwise.io.matrices import documents
from partwise.io.matrices.hdf5 import read_hdf5
from partwise.io.matrices.market import read_market
from partwise.io.matrices.pictures import read_pictures
from partwise.runtime.errors import InputError


def read_folder(request: Request) -> Dataset:
    """Read a folder by what it holds. Files are named by their paths in it, and subfolders are labels."""
    folder = request.path
    if any((folder / mark).exists() for mark in ("zarr.json", ".zgroup", ".zarray")):
        return read_hdf5(request)
    files = list(images.visible_files(folder))
    if markets := [file for file in files if file.name.lower().endswith((".mtx", ".mtx.gz"))]:
        if len(markets) > 1:
            raise InputError(f"{folder} holds several matrices; give one of {listed(markets)}")
        return read_market(replace(request, path=markets[0]))
    pictures = [file for file in files if file.suffix.lower() in images.SUFFIXES]
    texts = [file for file in files if file.suffix.lower() in documents.SUFFIXES or file.suffix[1:].isdigit()]
    if not pictures and not texts:
        raise InputError(f"{folder} holds no images, text files, Matrix Market file or Zarr store")
    used, read = (
        (pictures, read_pictures) if len(pictures) >= len(texts) else (texts, documents.read_documents)
    )
    dataset = read(request, used)
    places = [file.relative_to(folder) for file in used]
    dataset.row_names, dataset.side_files = [place.as_posix() for place in places], used
    labels = [place.parts[0] if len(place.parts) > 1 else "" for place in places]
    if len(set(labels)) > 1:
        dataset.labels = labels
        dataset.notes.append("labels: the subfolders")
    if others := [file.relative_to(folder) for file in sorted(set(files) - set(used))]:
        dataset.notes.append(f"left out: {counted(len(others), 'other file')} ({listed(others)})")
    return dataset

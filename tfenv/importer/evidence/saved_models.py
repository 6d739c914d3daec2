"""This module reads which library wrote a saved model. It reads only the start of each file."""

import json
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from tfenv.importer.evidence.model import SavedModel
from tfenv.importer.place import Place
from tfenv.importer.project_files import ProjectFiles

_MAX_MODELS = 50
_HEADER_BYTES = 256 * 1024
_KERAS_SUFFIXES = (".h5", ".hdf5", ".keras")
_GRAPH_SUFFIXES = ("saved_model.pb", ".meta")
_UNREADABLE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    OverflowError,
    RuntimeError,
    struct.error,
    zlib.error,
)

_VERSION = re.compile(r"\d\d?\.\d\d?\.\d\d?(-tf)?")
# In protobuf's encoding, a graph's header has TensorFlow's version as field 5, and its commit as field 6.
_GRAPH_VERSION = re.compile(rb"\x2a[\x05-\x1f](?P<version>[12]\.\d\d?\.\d\d?)[\w.+-]{0,24}\x32")

_HDF5_ATTRIBUTE = b"keras_version\0"
_HDF5_VARIABLE_LENGTH = 9  # the class of a type whose value lies in a heap elsewhere in the file
_HDF5_HEAP_HEADER_BYTES = 16
_HDF5_MAX_HEAP_OBJECTS = 5000
_MAX_VERSION_BYTES = 32


def read_saved_models(files: ProjectFiles) -> tuple[SavedModel, ...]:
    """Return the project's saved models whose headers name a version."""
    paths = [path for path in files.paths if is_saved_model(path)]
    models = []
    for path in paths[:_MAX_MODELS]:
        try:
            library, text = _read_writer(files.root / path)
        except _UNREADABLE:
            continue  # it is data of another kind, a damaged file, or a placeholder of Git LFS
        version = _VERSION.match(text)
        if version:
            models.append(SavedModel(Place(path), library, version[0]))
    return tuple(models)


def is_saved_model(name: str) -> bool:
    """Tell whether a file is named like a saved model."""
    return name.lower().endswith((*_KERAS_SUFFIXES, *_GRAPH_SUFFIXES))


def _read_writer(path: Path) -> tuple[str, str]:
    """Return the library that wrote the file, and its version. The version is empty if there is none."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if path.name.lower().endswith(_GRAPH_SUFFIXES):
            match = _GRAPH_VERSION.search(header)
            return "tensorflow", match["version"].decode() if match else ""
        if header.startswith(b"PK"):  # before Keras 2.12, a `.keras` file was HDF5
            return "keras", _read_zip_version(file)
        return "keras", _read_hdf5_version(file, header).decode(errors="replace")


def _read_zip_version(file: BinaryIO) -> str:
    try:
        with zipfile.ZipFile(file) as archive, archive.open("metadata.json") as metadata:
            return str(json.loads(metadata.read(_HEADER_BYTES))["keras_version"])
    except zipfile.BadZipFile:
        return ""


def _read_hdf5_version(file: BinaryIO, header: bytes) -> bytes:
    """Return the attribute `keras_version`. h5py would do this too, but it needs NumPy and 15 MB."""
    name_start = header.index(_HDF5_ATTRIBUTE)
    # An attribute has the sizes of its name, type and shape, then those three, and then its value.
    name_size, type_size, shape_size = struct.unpack_from("<HHH", header, name_start - 6)
    type_start = name_start + _padded(name_size)
    value_start = type_start + _padded(type_size) + _padded(shape_size)
    if header[type_start] & 0x0F != _HDF5_VARIABLE_LENGTH:
        return header[value_start : value_start + _MAX_VERSION_BYTES]
    _length, heap_address, index = struct.unpack_from("<IQI", header, value_start)
    return _read_heap_object(file, heap_address, index)


def _read_heap_object(file: BinaryIO, heap_address: int, wanted_index: int) -> bytes:
    file.seek(heap_address + _HDF5_HEAP_HEADER_BYTES)
    for _ in range(_HDF5_MAX_HEAP_OBJECTS):
        index, size = struct.unpack("<H6xQ", file.read(16))
        if index == wanted_index:
            return file.read(min(size, _MAX_VERSION_BYTES))
        file.seek(file.tell() + _padded(size))
    return b""


def _padded(size: int) -> int:
    """Round a size up to the multiple of 8 at which HDF5 starts the next field."""
    return (size + 7) // 8 * 8

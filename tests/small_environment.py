"""A virtual environment laid out like a GPU one, for tests of loading that need no real TensorFlow."""

import shutil
import sys
import venv
from pathlib import Path

from packaging.version import Version

from tests.shared_libraries import compile_library
from tfenv.platforms import site_packages_in
from tfenv.target import Target
from tfenv.wiring.libraries import stack_libraries

TARGET = Target(
    tensorflow=Version("2.8.4"),
    distribution="tensorflow",
    python=Version(f"{sys.version_info.major}.{sys.version_info.minor}"),
    device="gpu",
    backend="pip",
    platform="linux-64",
    cuda=Version("11.2"),
    cudnn=Version("8.1"),
)

_SOURCES = {
    "cudart": "int cudaRuntimeGetVersion(int *out) { *out = 11020; return 0; }",
    "cudnn": "long cudnnGetVersion() { return 8100; }",
}


def small_environment(prefix: Path, scratch: Path) -> Path:
    """Not wired. The libraries are compiled once, in `scratch`."""
    built = scratch / "small-nvidia"
    if not built.exists():
        for library in stack_libraries(TARGET.cuda, TARGET.cudnn, "linux"):
            if library.required:
                folder = built / library.component.partition("_")[0] / "lib"
                compile_library(folder / library.name, _SOURCES.get(library.component, ""))
        _write(built / "cuda_nvcc" / "nvvm" / "libdevice" / "libdevice.10.bc", "")
        _write(built / "cuda_nvcc" / "bin" / "ptxas", "#!/bin/sh\necho 'release 11.8, V11.8.89'\n").chmod(
            0o755
        )
    venv.create(prefix, symlinks=True)
    site = site_packages_in(prefix, TARGET.python)
    shutil.copytree(built, site / "nvidia")
    _write(site / "tensorflow" / "__init__.py", "")
    _write(site / "tensorflow" / "keras.py", "")
    return prefix


def replace_file(path: Path, change=None) -> None:
    """Delete a file, or put `change(its bytes)` in its place. A hard link's other names keep theirs."""
    content = change(path.read_bytes()) if change else None
    path.unlink()
    if content is not None:
        path.write_bytes(content)


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path

"""Make an environment's interpreter find its own CUDA, whoever starts it."""

import json
import os
from pathlib import Path

from tfenv.errors import TfenvError
from tfenv.files import write_atomically
from tfenv.plan.model import Target
from tfenv.platforms import site_packages_in, system_of
from tfenv.wiring.libraries import stack_libraries

_HOOK = "_tfenv_wiring"
_LIBDEVICE = "libdevice.10.bc"
_OWN_LIBDEVICE = Path("_tfenv_xla", "nvvm", "libdevice", _LIBDEVICE)

# The finder is written out here, so that an interpreter that never imports TensorFlow opens no other file.
_PTH = (
    "# Written by tfenv: `import tensorflow` finds this environment's CUDA. TFENV_NO_WIRING=1 turns it off.\n"
    'import sys; sys.meta_path.insert(0, type("TfenvWiring", (), {"find_spec": lambda self, name, path=None, '
    f'target=None: __import__("{_HOOK}").find_spec(name, path, target) if name == "tensorflow" else None}})())\n'
)


def wiring_files(prefix: Path, target: Target) -> tuple[Path, ...]:
    """The files that `wire` writes. A stack with no CUDA needs none."""
    return tuple(_contents(prefix, target))


def stale_wiring(prefix: Path, target: Target) -> tuple[Path, ...]:
    """The files that `wire` would write or change now."""
    return tuple(path for path, content in _contents(prefix, target).items() if not _holds(path, content))


def wire(prefix: Path, target: Target) -> None:
    for path, content in _contents(prefix, target).items():
        try:
            if not _holds(path, content):
                write_atomically(path, content)
        except OSError as error:
            raise TfenvError(
                f"Cannot write {path}: {error.strerror}",
                hint="Run this as the environment's owner, and check that its disk has room.",
            ) from error


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _contents(prefix: Path, target: Target) -> dict[Path, bytes]:
    """In the order of writing: the `.pth` file, which switches the rest on, is last."""
    if target.cuda is None:
        return {}
    site = site_packages_in(prefix, target.python)
    system = system_of(target.platform)
    conda_root = prefix / "Library" if system == "win" else prefix
    folder = "bin" if system == "win" else "lib"
    library_dirs = [conda_root / folder, site / "nvidia" / "*" / folder]
    if target.backend == "pip":
        library_dirs.reverse()
    xla_dirs = [site / "nvidia" / "cuda_nvcc", conda_root]

    contents = {}
    # conda's cudatoolkit has libdevice, but not in the layout that XLA searches.
    loose = [
        path for path in (conda_root / folder / _LIBDEVICE, prefix / "DLLs" / _LIBDEVICE) if path.is_file()
    ]
    if loose and not any(root.joinpath("nvvm", "libdevice").is_dir() for root in xla_dirs):
        contents[site / _OWN_LIBDEVICE] = loose[0].read_bytes()
    xla_dirs.append(site / _OWN_LIBDEVICE.parts[0])

    settings = {
        "format": 1,
        "library_dirs": [Path(os.path.relpath(path, site)).as_posix() for path in library_dirs],
        "xla_dirs": [Path(os.path.relpath(path, site)).as_posix() for path in xla_dirs],
        "libraries": [
            {"name": library.name, "required": library.required, "part": library.part}
            for library in stack_libraries(target.cuda, target.cudnn, system)
        ],
    }
    contents[site / f"{_HOOK}.json"] = json.dumps(settings, indent=1).encode()
    contents[site / f"{_HOOK}.py"] = Path(__file__).with_name("hook.py").read_bytes()
    contents[site / f"{_HOOK}.pth"] = _PTH.encode()
    return contents

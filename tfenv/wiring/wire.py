"""Make an environment's interpreter find its own CUDA, whoever starts it."""

import json
from pathlib import Path, PurePosixPath

from tfenv import standalone
from tfenv.errors import TfenvError
from tfenv.platforms import site_packages_in, system_of
from tfenv.target import Target
from tfenv.util.files import write_atomically
from tfenv.wiring.libraries import stack_libraries
from tfenv.wiring.programs import program_wiring
from tfenv.wiring.recipe import default_variables
from tfenv.wiring.windows import python_dll_wiring

_HOOK = "_tfenv_wiring"
LIBDEVICE = "libdevice.10.bc"
OWN_LIBDEVICE = PurePosixPath("_tfenv_xla", "nvvm", "libdevice", LIBDEVICE)

# The finder is written out here, so that an interpreter that never imports TensorFlow opens no other file.
_PTH = (
    "# Written by tfenv: `import tensorflow` finds this environment's CUDA. TFENV_NO_WIRING=1 turns it off.\n"
    'import sys; sys.meta_path.insert(0, type("TfenvWiring", (), {"find_spec": '
    f'lambda self, name, path=None, target=None: __import__("{_HOOK}").find_spec(name, path, target) '
    'if name == "tensorflow" else None})())\n'
)


def wiring_files(prefix: Path, target: Target) -> tuple[Path, ...]:
    """The files that `wire` writes. Most stacks with no CUDA need none."""
    return tuple(_contents(prefix, target))


def stale_wiring(prefix: Path, target: Target) -> tuple[Path, ...]:
    """The files that `wire` would write or change now."""
    return tuple(path for path, content in _contents(prefix, target).items() if not _holds(path, content))


def missing_program_wiring(prefix: Path, target: Target) -> bool:
    """Tell whether this release needs its programs on PATH, and the environment does not put them there."""
    site = site_packages_in(prefix, target.python)
    return any(not (site / name).exists() for name in program_wiring(target))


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
    site = site_packages_in(prefix, target.python)
    files = python_dll_wiring(target) | program_wiring(target) | portable_wiring(target)
    contents = {site / name: content for name, content in files.items()}
    # conda's cudatoolkit has libdevice, but not in the layout that XLA searches.
    loose = [
        path for folder in ("lib", "Library/bin", "DLLs") if (path := prefix / folder / LIBDEVICE).is_file()
    ]
    in_place = any((site / root / "nvvm" / "libdevice").is_dir() for root in _xla_dirs(target))
    if target.cuda and loose and not in_place:
        return {site / OWN_LIBDEVICE: loose[0].read_bytes(), **contents}
    return contents


def portable_wiring(target: Target) -> dict[str, bytes]:
    """The files for site-packages, on any host. The `.pth` file, which switches the rest on, is last."""
    if target.cuda is None:
        return {}
    system = system_of(target.platform)
    folder = "bin" if system == "win" else "lib"
    library_dirs = [f"{_conda_root(target)}/{folder}", f"nvidia/*/{folder}"]
    settings = {
        "format": 1,
        "library_dirs": library_dirs if target.backend == "conda" else library_dirs[::-1],
        "xla_dirs": [*_xla_dirs(target), OWN_LIBDEVICE.parts[0]],
        "variables": default_variables(target.tensorflow),
        "libraries": [
            {"name": library.name, "required": library.required, "part": library.part}
            for library in stack_libraries(target.cuda, target.cudnn, system)
        ],
    }
    return {
        f"{_HOOK}.json": json.dumps(settings, indent=1).encode(),
        f"{_HOOK}.py": (standalone.FOLDER / "wiring_hook.py").read_bytes(),
        f"{_HOOK}.pth": _PTH.encode(),
    }


def _conda_root(target: Target) -> str:
    """Where conda puts native packages, seen from site-packages."""
    return "../../Library" if system_of(target.platform) == "win" else "../../.."


def _xla_dirs(target: Target) -> tuple[str, str]:
    return "nvidia/cuda_nvcc", _conda_root(target)

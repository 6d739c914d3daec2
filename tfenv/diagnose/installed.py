"""What an interpreter has installed, read from its files. None of the packages' code runs."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfenv.util.process import run_child

_MARK = "tfenv-paths:"
# Valid on any Python, so that one too old for the probe can be told so.
_ASK_PATHS = f"""
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, site
base = getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix))
user = getattr(site, "USER_SITE", None) if getattr(site, "ENABLE_USER_SITE", False) else None
bits = 64 if sys.maxsize > 2 ** 32 else 32
print("\\n{_MARK}" + json.dumps([list(sys.version_info[:3]), sys.prefix, base, sys.path, user, bits]))
"""
_METADATA_FOLDER = re.compile(r"([^-]+)-([^-]+?)(-py\d.*)?\.(dist|egg)-info")
# Each of these writes the folder `tensorflow`, or is a shell round one that does.
_TENSORFLOW = re.compile(
    r"(tensorflow|tf-nightly)(-(gpu|cpu|intel|macos|cpu-aws|aarch64|rocm|directml))?|intel-tensorflow"
)


class CannotStart(Exception):
    """The interpreter does not run. The argument is the evidence."""


@dataclass(frozen=True)
class Distribution:
    name: str  # canonical
    version: Version
    metadata: Path  # its .dist-info or .egg-info

    @property
    def folder(self) -> Path:
        return self.metadata.parent

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def read(self, name: str) -> str:
        return _text_of(self.metadata / name)

    def requirements(self, python: Version) -> list[Requirement]:
        """What it needs on this Python, with no extras."""
        header = self.read("METADATA").partition("\n\n")[0]
        markers = {
            "extra": "",
            "python_version": f"{python.major}.{python.minor}",
            "python_full_version": str(python),
        }
        found = []
        for line in re.findall(r"(?im)^Requires-Dist: *(.+)$", header):
            with suppress(InvalidRequirement, ValueError, KeyError):
                requirement = Requirement(line)
                if requirement.marker is None or requirement.marker.evaluate(markers):
                    found.append(requirement)
        return found


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    build: str
    record: Path

    def files(self) -> list[str]:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            return [str(name) for name in json.loads(_text_of(self.record))["files"]]
        return []


@dataclass(frozen=True)
class Build:
    """What TensorFlow's `build_info.py` records. Old releases record little, and None is "not said"."""

    has_cuda: bool | None = None
    cuda: Version | None = None
    cudnn: Version | None = None


@dataclass(frozen=True)
class Installation:
    python: Path
    version: Version
    prefix: Path
    base_prefix: Path
    search_path: tuple[Path, ...] = ()  # sys.path, without the script's folder
    user_site: Path | None = None
    bits: int = 64
    distributions: tuple[Distribution, ...] = ()  # in the order of the search path
    conda: Mapping[str, CondaPackage] = field(default_factory=dict)
    build: Build = Build()

    @property
    def is_venv(self) -> bool:
        return self.prefix != self.base_prefix

    @property
    def kind(self) -> str:
        return "conda" if self.conda else "venv" if self.is_venv else "system"

    @property
    def tensorflows(self) -> list[Distribution]:
        return [found for found in self.distributions if is_tensorflow(found.name)]

    @property
    def tensorflow(self) -> Distribution | None:
        """The one that `import tensorflow` reaches: the first on the path, and there the last installed."""
        found = self.tensorflows
        rivals = [rival for rival in found if rival.folder == found[0].folder and not self.is_shell(rival)]
        return max(rivals or found, key=lambda rival: _modified(rival.metadata), default=None)

    def is_shell(self, distribution: Distribution) -> bool:
        """Whether it only asks for another TensorFlow distribution, as on Windows from 2.11."""
        return any(is_tensorflow(wanted.name) for wanted in distribution.requirements(self.version))

    def copies(self, name: str) -> list[Distribution]:
        """The first is the one that gets imported."""
        return [found for found in self.distributions if found.name == canonicalize_name(name)]

    def find(self, name: str) -> Distribution | None:
        return next(iter(self.copies(name)), None)

    def holds(self, path: Path) -> bool:
        return is_inside(path, self.prefix)


def is_tensorflow(name: str) -> bool:
    return bool(_TENSORFLOW.fullmatch(canonicalize_name(name)))


def is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def distinct(paths: Iterable[Path]) -> tuple[Path, ...]:
    """The first spelling of each: lib64 is often a link to lib."""
    seen: dict[str, Path] = {}
    for path in paths:
        seen.setdefault(os.path.realpath(path), path)
    return tuple(seen.values())


def inspect(python: Path, *, timeout: float, variables: Mapping[str, str] | None = None) -> Installation:
    try:
        done = run_child([python, "-B", "-c", _ASK_PATHS], env=variables, timeout=timeout)
    except OSError as error:
        link = f", a link to {os.path.realpath(python)}" if python.is_symlink() else ""
        raise CannotStart(f"{error.strerror}: {python}{link}") from error
    try:
        answer = done.stdout.rpartition(_MARK)[2].partition("\n")[0]
        version, prefix, base_prefix, entries, user_site, bits = json.loads(answer)
    except (ValueError, TypeError) as error:
        ending = (
            "It did not answer in time." if done.timed_out else f"It exited with status {done.returncode}."
        )
        raise CannotStart("\n".join([*done.stderr.strip().splitlines()[-6:], ending])) from error
    search_path = distinct(map(Path, entries))
    return Installation(
        python=python,
        version=Version(".".join(map(str, version))),
        prefix=Path(prefix),
        base_prefix=Path(base_prefix),
        search_path=search_path,
        user_site=Path(user_site) if user_site else None,
        bits=bits,
        distributions=tuple(found for folder in search_path for found in distributions_in(folder)),
        conda=conda_packages(Path(prefix)),
        build=_first_build(search_path),
    )


def distributions_in(folder: Path) -> Iterator[Distribution]:
    """Newest installed first, since an interrupted upgrade leaves the old record behind."""
    with suppress(OSError):
        named = [(entry, _METADATA_FOLDER.fullmatch(entry.name)) for entry in folder.iterdir()]
        records = [(entry, match) for entry, match in named if match and not entry.name.startswith("~")]
        for entry, match in sorted(records, key=lambda pair: -_modified(pair[0])):
            with suppress(InvalidVersion):
                yield Distribution(canonicalize_name(match[1]), Version(match[2]), entry)


def conda_packages(prefix: Path) -> dict[str, CondaPackage]:
    records = ((record, record.stem.rsplit("-", 2)) for record in sorted(prefix.glob("conda-meta/*.json")))
    return {
        part[0]: CondaPackage(part[0], part[1], part[2], record) for record, part in records if len(part) == 3
    }


def read_build_info(text: str) -> Build:
    def value(key: str) -> str:
        match = re.search(rf"""\b{key}(?:_number)?['"]?\s*[,:=]\s*['"]?([\w.]{{1,20}})""", text)
        return match[1] if match else ""

    cuda = _build_version(value("cuda_version"))
    has_cuda = {"True": True, "False": False}.get(value("is_cuda_build"), True if cuda else None)
    return Build(has_cuda, cuda, _build_version(value("cudnn_version"))) if has_cuda else Build(has_cuda)


def _build_version(text: str) -> Version | None:
    """Windows builds write CUDA 11.2 as `64_112`, and cuDNN 8 as `64_8`."""
    if match := re.fullmatch(r"64_([0-9]{1,2})([0-9])?", text):
        text = ".".join(filter(None, match.groups()))
    return Version(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)*", text) else None


def _first_build(search_path: Sequence[Path]) -> Build:
    for folder in search_path:
        for package in ("tensorflow", "tensorflow_core"):
            if text := _text_of(folder / package / "python" / "platform" / "build_info.py"):
                return read_build_info(text)
    return Build()


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace")
    return ""

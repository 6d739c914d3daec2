"""Check matrices/frameworks.toml against the package index. Exits 1 if they differ.

It reads the metadata of each release of PyTorch, JAX and TensorFlow, and two small files inside each
of PyTorch's wheels. It downloads no whole wheel.
"""

import argparse
import difflib
import re
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import cache

import tomlkit
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.matrix import load_matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.frameworks import PLATFORM
from tfenv.matrix.index import Index
from tfenv.matrix.listing import WheelFile, wheel_files
from tfenv.util.files import write_atomically
from tfenv.util.markers import marker_holds
from tfenv.util.paths import shipped_data_dir

FILE = shipped_data_dir() / "matrices" / "frameworks.toml"

# `tfenv plan` is offline, so it sees a framework behind these names only. Locking finds it behind any.
DEPENDENTS = (
    *("accelerate", "fastai", "kornia", "lightning", "peft", "pytorch-lightning", "sentence-transformers"),
    *("stable-baselines3", "timm", "torchmetrics", "torchvision", "ultralytics"),
)
SHARED = ("jax", "ml-dtypes", "numpy")  # where TensorFlow's requirements limit the choice of JAX
FIRST_BESIDE_JAX = Version("2.12")  # older releases neither require JAX nor run on its CUDA
BUNDLES = re.compile(r"cuda-toolkit|jax-cuda\d+-plugin")  # their extras stand for NVIDIA's wheels

HEADER = """\
# The builds of PyTorch and JAX that use CUDA on x86-64 Linux.
# `python scripts/audit_frameworks.py --write` writes this file.
#
#   cuda       the CUDA generation
#   nvidia     the NVIDIA wheels that it requires, without "nvidia-". Each lower bound is a real release.
#              A build with none holds its CUDA inside its own wheel
#   megabytes  the size of those wheels
#   glibc      the oldest that it and those wheels run on
#   cards      the compute capabilities that it has machine code for
#   extras     the extras that select this build
#   requires   what it needs of the packages that TensorFlow limits too
format = 1
source = "The wheels' metadata, and torch/version.py and ATen/cuda/CUDAConfig.h in PyTorch's wheels."
"""

Row = dict[str, object]


@dataclass(frozen=True)
class Release:
    """The wheels of one version of a package that install on x86-64 Linux."""

    version: Version
    uploaded: date
    wheel: WheelFile  # the one for the newest Python
    pythons: tuple[Version, ...]


class Reader:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.releases = cache(self._releases)
        self.metadata = cache(index.metadata)

    def _releases(self, name: str) -> list[Release]:
        """Return the final releases of a package, oldest first."""
        by_version: dict[Version, list[WheelFile]] = {}
        for entry in self.index.entries(name):
            # A wheel for every Python, or for every platform, is listed as one for Python 3.12 on Linux.
            filename = re.sub(r"-(py2\.)?py3-none-", "-cp312-none-", entry["filename"])
            filename = filename.replace("-any.whl", "-manylinux1_x86_64.whl")
            day = date.fromisoformat(entry["upload-time"][:10])
            for file in wheel_files(filename, entry["url"], entry["size"], day):
                if file.platform == PLATFORM:
                    by_version.setdefault(parse_wheel_filename(filename)[1], []).append(file)
        releases = []
        for version, files in sorted(by_version.items()):
            files.sort(key=lambda file: file.min_os or Version("0"), reverse=True)
            newest = max(reversed(files), key=lambda file: file.python)
            pythons = tuple(sorted({file.python for file in files}))
            uploaded = min(file.uploaded for file in files if file.uploaded)
            releases.append(Release(version, uploaded, newest, pythons))
        return releases

    def oldest(self, name: str, versions: SpecifierSet) -> Release | None:
        return next((release for release in self.releases(name) if release.version in versions), None)

    def requirements(self, release: Release, extras: Iterable[str] = ()) -> Iterator[Requirement]:
        """Yield what a release requires with these extras, and what its bundles of CUDA require."""
        for line in self.metadata(release.wheel).get_all("Requires-Dist", ()):
            requirement = Requirement(line)
            requirement.name = canonicalize_name(requirement.name)
            marker, python = str(requirement.marker or ""), release.wheel.python
            if any(marker_holds(marker, PLATFORM, python, extra) for extra in ("", *extras)):
                yield requirement
                is_bundle = BUNDLES.fullmatch(requirement.name)
                if is_bundle and (bundle := self.oldest(requirement.name, requirement.specifier)):
                    yield from self.requirements(bundle, requirement.extras)

    def cuda_columns(self, requirements: Iterable[Requirement], wheel: WheelFile) -> Row:
        """Describe the NVIDIA wheels among the requirements of this wheel."""
        lines, wheels, generations = [], [], set()
        for name, versions in ranges_by_name(requirements).items():
            generation = cuda_generation(name)
            if generation is None or not name.startswith("nvidia-"):
                continue
            oldest = self.oldest(name, versions)
            if oldest is None:
                raise TfenvError(f"The index has no {name}{versions}", hint="Audit against a whole index.")
            lines.append(name.removeprefix("nvidia-") + starting_at(oldest, versions))
            wheels.append(oldest.wheel)
            generations.add(generation)
        columns: Row = {"glibc": str(max(file.min_os for file in (wheel, *wheels) if file.min_os))}
        if lines:
            (columns["cuda"],) = generations
            columns["megabytes"] = sum(file.size or 0 for file in wheels) // 10**6
            columns["nvidia"] = " ".join(lines)
        return columns

    def torch_row(self, release: Release) -> Row:
        with self.index.opened(release.wheel) as archive:
            names = [
                name for name in archive.namelist() if re.search(r"^torch/version.py|/CUDAConfig.h$", name)
            ]
            text = "".join(archive.read(name).decode() for name in names)
        cards = sorted({int(number) for number in re.findall(r"code=sm_(\d+)", text)})
        return {
            **first_columns("torch", release, release.pythons),
            "cuda": int(re.findall(r"(?m)^cuda\b.*= '(\d+)", text)[0]),
            "cards": " ".join(f"{number // 10}.{number % 10}" for number in cards),
            **self.cuda_columns(self.requirements(release), release.wheel),
        }

    def jax_rows(self, release: Release) -> list[Row]:
        """Return a row for each CUDA generation that this JAX has a plug-in for on the index."""
        rows: dict[str, Row] = {}
        extras = map(canonicalize_name, self.metadata(release.wheel).get_all("Provides-Extra", ()))
        for extra in sorted(extra for extra in extras if extra.startswith("cuda")):
            requirements = list(self.requirements(release, [extra]))
            wanted = next((one for one in requirements if BUNDLES.fullmatch(one.name)), None)
            plugin = self.oldest(wanted.name, wanted.specifier) if wanted else None
            if wanted is None or plugin is None:
                continue
            if wanted.name in rows:
                rows[wanted.name]["extras"] = f"{rows[wanted.name]['extras']} {extra}"
            elif "cuda" in (columns := self.cuda_columns(requirements, plugin.wheel)):
                first = first_columns("jax", release, plugin.pythons)
                rows[wanted.name] = {**first, "extras": extra, "requires": shared(requirements), **columns}
        return list(rows.values())

    def render(self) -> str:
        known = load_matrix().versions
        tensorflows = [one for one in self.releases("tensorflow") if one.version in known]
        tensorflows = [one for one in tensorflows if one.version >= FIRST_BESIDE_JAX]
        with ThreadPoolExecutor(6) as pool:
            rows = list(pool.map(self.torch_row, self.releases("torch")))
            rows += [row for group in pool.map(self.jax_rows, self.releases("jax")) for row in group]
            limits = list(pool.map(lambda release: shared(self.requirements(release)), tensorflows))
        lines = [HEADER, "builds = [", *(f"  {inline(row)}," for row in rows), "]"]
        lines += ["", "# Well-known packages whose newest release requires PyTorch.", "[dependents]"]
        for name in DEPENDENTS:
            if any(one.name == "torch" for one in self.requirements(self.releases(name)[-1])):
                lines.append(f'{name} = "torch"')
        lines += [
            "",
            "# What each TensorFlow requires of JAX, and of the packages that JAX needs.",
            "[tensorflow]",
        ]
        lines += [f'"{one.version}" = "{text}"' for one, text in zip(tensorflows, limits, strict=True)]
        return "\n".join(lines) + "\n"


def first_columns(name: str, release: Release, pythons: Iterable[Version]) -> Row:
    listed = " ".join(map(str, pythons))
    return {"name": name, "version": str(release.version), "uploaded": release.uploaded, "pythons": listed}


def starting_at(oldest: Release, versions: SpecifierSet) -> str:
    """Write a range again so that its lower bound is a release that exists."""
    if any(part.operator == "==" for part in versions):
        return f"=={oldest.version}"
    others = sorted(str(part) for part in versions if not part.operator.startswith(">"))
    return ",".join((f">={oldest.version}", *others))


def ranges_by_name(requirements: Iterable[Requirement]) -> dict[str, SpecifierSet]:
    """Join the requirements that name the same package, and sort them by name."""
    ranges: dict[str, SpecifierSet] = {}
    for requirement in requirements:
        ranges[requirement.name] = requirement.specifier & ranges.get(requirement.name, SpecifierSet())
    return dict(sorted(ranges.items()))


def shared(requirements: Iterable[Requirement]) -> str:
    ranges = ranges_by_name(requirements)
    return " ".join(f"{name}{versions}" for name, versions in ranges.items() if name in SHARED)


def inline(row: Row) -> str:
    table = tomlkit.inline_table()
    table.update({key: value for key, value in row.items() if value})
    return table.as_string()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="bring the file up to date")
    arguments = parser.parse_args()
    fresh = Reader(Index()).render()
    stored = FILE.read_text(encoding="utf-8").splitlines()
    changes = list(difflib.unified_diff(stored, fresh.splitlines(), FILE.name, "index", n=0, lineterm=""))
    print("\n".join(changes) or f"{FILE.name} agrees with the index.")
    if changes and arguments.write:
        write_atomically(FILE, fresh)
        print(f"Wrote {FILE}.")
        return 0
    return 1 if changes else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TfenvError as error:
        sys.exit("\n".join(filter(None, (f"error: {error}", error.context, f"hint: {error.hint}"))))

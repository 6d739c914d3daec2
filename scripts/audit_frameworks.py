"""Check matrices/frameworks.toml against the package index, and exit with 1 if they differ.

It reads the metadata of each release of PyTorch, JAX and TensorFlow, and two small files inside each
of PyTorch's wheels. It downloads no whole wheel.
"""

import argparse
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import tomlkit
from audit_common import diff_with_index, run_and_exit
from audit_metadata import MetadataReader, PackageRelease, is_cuda_bundle
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.matrix import load_matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.distributions import PLAIN_DISTRIBUTION
from tfenv.matrix.kernels import capability_from_digits
from tfenv.matrix.package_index import PackageIndex
from tfenv.matrix.wheel_files import WheelFile
from tfenv.util.files import write_atomically
from tfenv.util.paths import shipped_data_dir

FRAMEWORKS_FILE = shipped_data_dir() / "matrices" / "frameworks.toml"

# `tfenv plan` is offline, so it sees a framework behind these names only. Locking finds it behind any.
DEPENDENTS = (
    "accelerate",
    "fastai",
    "kornia",
    "lightning",
    "peft",
    "pytorch-lightning",
    "sentence-transformers",
    "stable-baselines3",
    "timm",
    "torchmetrics",
    "torchvision",
    "ultralytics",
)
# TensorFlow's requirements of these packages limit the choice of JAX.
SHARED_PACKAGES = ("jax", "ml-dtypes", "numpy")
# An older TensorFlow neither requires JAX nor runs on its CUDA.
FIRST_TENSORFLOW_BESIDE_JAX = Version("2.12")

# These files of PyTorch's wheel record its CUDA, and the cards that it was compiled for.
_TORCH_BUILD_FILE = re.compile(r"^torch/version.py|/CUDAConfig.h$")
_TORCH_CUDA = re.compile(r"^cuda\b.*= '(\d+)", re.MULTILINE)  # cuda: Optional[str] = '12.1'
_TORCH_CARD = re.compile(r"code=sm_(\d+)")  # arch=compute_86,code=sm_86
_THREADS = 6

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

# Some or all of the columns of one build, by the names that HEADER explains.
Row = dict[str, object]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="bring the file up to date")
    arguments = parser.parse_args()

    fresh = render(MetadataReader(PackageIndex()))
    stored = FRAMEWORKS_FILE.read_text(encoding="utf-8")
    differences = diff_with_index(FRAMEWORKS_FILE.name, stored, fresh)
    if not differences:
        print(f"{FRAMEWORKS_FILE.name} agrees with the index.")
        return 0
    print("\n".join(differences))
    if not arguments.write:
        return 1
    write_atomically(FRAMEWORKS_FILE, fresh)
    print(f"Wrote {FRAMEWORKS_FILE}.")
    return 0


def render(reader: MetadataReader) -> str:
    """Return the text that matrices/frameworks.toml should have."""
    sections = [HEADER, _render_builds(reader), _render_dependents(reader), _render_tensorflow_needs(reader)]
    return "\n".join(sections)


def _render_builds(reader: MetadataReader) -> str:
    with ThreadPoolExecutor(_THREADS) as pool:
        rows = list(pool.map(partial(_torch_row, reader), reader.releases("torch")))
        for jax_rows in pool.map(partial(_jax_rows, reader), reader.releases("jax")):
            rows += jax_rows
    lines = ["builds = ["]
    lines += [f"  {_render_row(row)}," for row in rows]
    lines.append("]")
    return "\n".join(lines) + "\n"


def _render_row(row: Row) -> str:
    table = tomlkit.inline_table()
    table.update({column: value for column, value in row.items() if value})
    return table.as_string()


def _render_dependents(reader: MetadataReader) -> str:
    lines = ["# Well-known packages whose newest release requires PyTorch.", "[dependents]"]
    for name in DEPENDENTS:
        newest = reader.releases(name)[-1]
        if any(requirement.name == "torch" for requirement in reader.requirements(newest)):
            lines.append(f'{name} = "torch"')
    return "\n".join(lines) + "\n"


def _render_tensorflow_needs(reader: MetadataReader) -> str:
    def render_line(release: PackageRelease) -> str:
        return f'"{release.version}" = "{_render_shared_needs(reader.requirements(release))}"'

    versions = [version for version in load_matrix().versions if version >= FIRST_TENSORFLOW_BESIDE_JAX]
    releases = [release for release in reader.releases(PLAIN_DISTRIBUTION) if release.version in versions]
    lines = ["# What each TensorFlow requires of JAX, and of the packages that JAX needs.", "[tensorflow]"]
    with ThreadPoolExecutor(_THREADS) as pool:
        lines += pool.map(render_line, releases)
    return "\n".join(lines) + "\n"


def _torch_row(reader: MetadataReader, release: PackageRelease) -> Row:
    with reader.index.open_wheel(release.wheel) as archive:
        paths = [path for path in archive.namelist() if _TORCH_BUILD_FILE.search(path)]
        text = "".join(archive.read(path).decode() for path in paths)
    capabilities = {capability_from_digits(digits) for digits in _TORCH_CARD.findall(text)}

    row = _common_columns("torch", release, release.pythons)
    row["cuda"] = int(_TORCH_CUDA.findall(text)[0])
    row["cards"] = _join_versions(sorted(capabilities))
    return row | _cuda_columns(reader, reader.requirements(release), release.wheel)


def _jax_rows(reader: MetadataReader, release: PackageRelease) -> list[Row]:
    """Return a row for each CUDA generation that this JAX has a plug-in for on the index."""
    cuda_extras = [extra for extra in reader.extras(release) if extra.startswith("cuda")]
    rows_by_plugin: dict[str, Row] = {}
    for extra in cuda_extras:
        requirements = list(reader.requirements(release, [extra]))
        bundles = [requirement for requirement in requirements if is_cuda_bundle(requirement.name)]
        if not bundles:
            continue
        plugin_name = bundles[0].name
        plugin = reader.oldest_release(plugin_name, bundles[0].specifier)
        if plugin is None:
            continue
        if plugin_name in rows_by_plugin:
            row = rows_by_plugin[plugin_name]
            row["extras"] = f"{row['extras']} {extra}"
            continue

        cuda_columns = _cuda_columns(reader, requirements, plugin.wheel)
        if "cuda" in cuda_columns:  # an extra such as `cuda12-local` brings none of NVIDIA's wheels
            row = _common_columns("jax", release, plugin.pythons)
            row["extras"] = extra
            row["requires"] = _render_shared_needs(requirements)
            rows_by_plugin[plugin_name] = row | cuda_columns
    return list(rows_by_plugin.values())


def _common_columns(name: str, release: PackageRelease, pythons: Iterable[Version]) -> Row:
    return {
        "name": name,
        "version": str(release.version),
        "uploaded": release.uploaded,
        "pythons": _join_versions(pythons),
    }


def _cuda_columns(reader: MetadataReader, requirements: Iterable[Requirement], own_wheel: WheelFile) -> Row:
    """Return the columns that describe NVIDIA's wheels among the requirements of a framework's wheel."""
    lines = []
    nvidia_wheels = []
    generations = set()
    for name, versions in _ranges_by_name(requirements).items():
        generation = cuda_generation(name)
        if generation is None or not name.startswith("nvidia-"):
            continue
        oldest = reader.oldest_release(name, versions)
        if oldest is None:
            raise TfenvError(f"The index has no {name}{versions}", hint="Audit against a whole index.")
        lines.append(name.removeprefix("nvidia-") + _render_range(versions, oldest.version))
        nvidia_wheels.append(oldest.wheel)
        generations.add(generation)

    glibcs = [wheel.min_os for wheel in (own_wheel, *nvidia_wheels) if wheel.min_os]
    columns: Row = {"glibc": str(max(glibcs))}
    if lines:
        (only_generation,) = generations
        columns["cuda"] = only_generation
        columns["megabytes"] = sum(wheel.size or 0 for wheel in nvidia_wheels) // 10**6
        columns["nvidia"] = " ".join(lines)
    return columns


def _render_range(versions: SpecifierSet, oldest_release: Version) -> str:
    """Write a range again so that its lower bound is a release that exists."""
    if any(clause.operator == "==" for clause in versions):
        return f"=={oldest_release}"
    other_clauses = sorted(str(clause) for clause in versions if not clause.operator.startswith(">"))
    return ",".join((f">={oldest_release}", *other_clauses))


def _render_shared_needs(requirements: Iterable[Requirement]) -> str:
    """Return what these requirements ask of `SHARED_PACKAGES`, such as `ml-dtypes>=0.4 numpy>=1.26`."""
    ranges = _ranges_by_name(requirements)
    return " ".join(f"{name}{versions}" for name, versions in ranges.items() if name in SHARED_PACKAGES)


def _ranges_by_name(requirements: Iterable[Requirement]) -> dict[str, SpecifierSet]:
    """Join the requirements that name the same package, and sort them by name."""
    ranges: dict[str, SpecifierSet] = {}
    for requirement in requirements:
        ranges[requirement.name] = requirement.specifier & ranges.get(requirement.name, SpecifierSet())
    return dict(sorted(ranges.items()))


def _join_versions(versions: Iterable[Version]) -> str:
    return " ".join(str(version) for version in versions)


if __name__ == "__main__":
    run_and_exit(main)

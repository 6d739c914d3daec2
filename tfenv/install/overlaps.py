"""This module warns of two wheels that write different content to one path, as two builds of OpenCV do."""

import filecmp
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from tfenv.install.installed_packages import Distribution
from tfenv.install.layout import Layout
from tfenv.install.wheel_destination import WheelPlan
from tfenv.progress import Progress, format_count
from tfenv.util.requirement_lines import normalize_name, parse_requirement_name

# Matches what careless wheels ship and no program uses, such as `LICENSE` and `tests/__init__.py`.
# The path is relative to site-packages, or else to the prefix.
_STRAY_FILE = re.compile(
    r"""(tests?|testing|docs?|examples?|samples?|benchmarks?|licenses?|share/doc)/.*
    | (.*/)? ((licen[cs]e|copying|notice|readme|change(s|log)|history|authors|contributing)[^/.]*
              (\.(txt|md|rst))? | py\.typed | \.ds_store)
    | [^/]*\.(txt|md|rst|toml|cfg|in) | (__init__|setup|conftest)\.py""",
    re.IGNORECASE | re.VERBOSE,
)
# Matches a line that the `__init__.py` of a folder that several packages share may have.
_NAMESPACE_LINE = re.compile(rb"\s*($|#|try:|except\b|pass\b|.*(pkgutil|pkg_resources|extend_path))")

_Content = Path | bytes  # a file in the cache, or a script that tfenv writes


def warn_of_overlaps(wheels: Sequence[WheelPlan], layout: Layout, progress: Progress) -> None:
    """Warn once for each pair of wheels of which one replaces files of the other."""
    for (first, second), paths in _find_shared_paths(wheels).items():
        differing = _list_differing_files(wheels[first], wheels[second], paths, layout)
        if not differing:
            continue
        example = differing[0].removeprefix(f"{layout.site_packages}/")
        if len(differing) > 1:
            example += f" and {format_count(len(differing) - 1, 'other file')}"
        progress.warn(
            f"{wheels[first].entry.label} and {wheels[second].entry.label} both install {example}, with "
            "different content. One replaces the other's, so either may fail. Keep only one if you can."
        )


def _find_shared_paths(wheels: Sequence[WheelPlan]) -> dict[tuple[int, int], list[str]]:
    """Return the paths that each pair of wheels has in common. A wheel is given by its position."""
    paths_of_wheels = [{*one.module_links.values(), *one.data_links.values(), *one.scripts} for one in wheels]
    seen: set[str] = set()
    repeated: set[str] = set()
    for paths in paths_of_wheels:
        repeated |= seen & paths
        seen |= paths
    sharers = {position: paths & repeated for position, paths in enumerate(paths_of_wheels)}
    positions = [position for position, paths in sharers.items() if paths]
    shared = {(one, other): sharers[one] & sharers[other] for one, other in combinations(positions, 2)}
    return {pair: sorted(paths) for pair, paths in shared.items() if paths}


def _list_differing_files(
    first: WheelPlan, second: WheelPlan, shared_paths: list[str], layout: Layout
) -> list[str]:
    """Return the shared paths whose content differs, unless that is harmless or intended."""
    in_site_packages = f"{layout.site_packages}/"
    paths = [path for path in shared_paths if not _STRAY_FILE.fullmatch(path.removeprefix(in_site_packages))]
    if not paths:
        return []
    first_files, second_files = _find_contents(first, set(paths)), _find_contents(second, set(paths))
    differing = [path for path in paths if _differs(first_files[path], second_files[path])]
    for wheel, other in ((first, second), (second, first)):
        if differing and _requires(wheel, other):
            if _is_stub(wheel, shared_paths):
                return []
            # TensorFlow has a `tensorboard` program of its own, which starts the other package's code.
            differing = [path for path in differing if path not in wheel.scripts]
    return differing


def _find_contents(wheel: WheelPlan, paths: set[str]) -> dict[str, _Content]:
    contents: dict[str, _Content] = {}
    for links in (wheel.module_links, wheel.data_links):
        contents |= {
            path: wheel.entry.unpacked_folder / name for name, path in links.items() if path in paths
        }
    return contents | wheel.scripts


def _differs(first: _Content, second: _Content) -> bool:
    if isinstance(first, bytes) or isinstance(second, bytes):
        return first != second
    if filecmp.cmp(first, second, shallow=False):
        return False
    return not (_is_namespace_marker(first) and _is_namespace_marker(second))


def _is_namespace_marker(file: Path) -> bool:
    """Tell whether a file only makes its folder a package that others share, like `backports/__init__.py`."""
    if file.name != "__init__.py":
        return False
    return all(_NAMESPACE_LINE.match(line) for line in file.read_bytes().splitlines())


def _is_stub(wheel: WheelPlan, shared_paths: list[str]) -> bool:
    """Tell whether the other wheel replaces all its modules, as `tensorflow-intel` does `tensorflow`'s."""
    modules = {path for path in wheel.module_links.values() if ".dist-info/" not in path}
    return modules.issubset(shared_paths)


def _requires(wheel: WheelPlan, other: WheelPlan) -> bool:
    """Tell whether a wheel names the other among its requirements, on any platform."""
    package = wheel.entry.package
    metadata_path = wheel.entry.unpacked_folder / wheel.dist_info
    lines = Distribution(package.name, package.version, metadata_path).requirement_lines
    return normalize_name(other.entry.package.name) in map(parse_requirement_name, lines)

"""This module compares a series' CUDA and cuDNN in the matrix with those that its wheel records."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass

from tfenv.matrix.records import Release

_VERSION = r"(\d+(?:\.\d+)?)"  # 11 or 11.2
_MOST_COPIES_READ = 2


@dataclass(frozen=True)
class BuildFacts:
    """The versions that a wheel was built with. An old wheel may record none, or only a major version."""

    cuda: str | None = None
    cudnn: str | None = None


def read_build_facts(wheel: zipfile.ZipFile) -> BuildFacts:
    """Read the versions from a wheel's `build_info.py`, and from the C headers that it ships."""
    build_info = _read_files(wheel, r"/python/platform/build_info\.py$")
    cuda_header = _read_files(wheel, r"/cuda_config\.h$")
    cudnn_header = _read_files(wheel, r"/cudnn_version(_v\d+)?\.h$")
    return BuildFacts(cuda=_parse_cuda(build_info, cuda_header), cudnn=_parse_cudnn(build_info, cudnn_header))


def build_differences(release: Release, facts: BuildFacts) -> Iterator[str]:
    """Report each version in the release's row that the wheel contradicts."""
    comparisons = (("cuda", release.cuda, facts.cuda), ("cudnn", release.cudnn, facts.cudnn))
    for key, in_matrix, in_wheel in comparisons:
        # With the dots, a wheel's 11 agrees with 11.2, and its 8.1 does not agree with 8.10.
        if in_wheel and not f"{in_matrix}.".startswith(f"{in_wheel}."):
            yield f"{release.series}: `{key}` is {in_matrix}, and the wheel says {in_wheel}"


def _read_files(wheel: zipfile.ZipFile, path_pattern: str) -> str:
    """Return the text of the matching files with the shortest paths. A wheel can hold many copies of one."""
    paths = [path for path in wheel.namelist() if re.search(path_pattern, path)]
    paths.sort(key=len)
    texts = [wheel.read(path).decode(errors="replace") for path in paths[:_MOST_COPIES_READ]]
    return "\n".join(texts)


def _parse_cuda(build_info: str, header: str) -> str | None:
    """Return the more exact of the two files' versions."""
    versions = _find_first(rf"cuda_version(?:_number)?\W+{_VERSION}", build_info)
    versions += _find_first(rf'TF_CUDA_VERSION "{_VERSION}', header)
    return max(versions, key=len, default=None)


def _parse_cudnn(build_info: str, header: str) -> str | None:
    """Return the header's version if there is one, because `build_info.py` may give only the major."""
    parts = _find_first(r"define CUDNN_MAJOR +(\d+)", header)
    parts += _find_first(r"define CUDNN_MINOR +(\d+)", header)
    if parts:
        return ".".join(parts)
    match = re.search(rf"cudnn_version(?:_number)?\W+{_VERSION}", build_info)
    return match[1] if match else None


def _find_first(pattern: str, text: str) -> list[str]:
    """Return a list that holds the group of the pattern's first match, or an empty list."""
    return re.findall(pattern, text)[:1]

"""This module reads which CUDA an installed TensorFlow was built with, without importing it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

_PACKAGE_FOLDERS = ("tensorflow", "tensorflow_core")  # 1.15 to 2.1 keep their code in the second
# What follows a key in either style: `cuda_version_number = '10.1'` or `('cuda_version', '11.2')`.
_VALUE_AFTER_KEY = r"""(?:_number)?['"]?\s*[,:=]\s*['"]?(?P<value>[\w.]{1,20})"""
# Windows builds write CUDA 11.2 as `64_112`, and cuDNN 8 as `64_8`.
_WINDOWS_VERSION = re.compile(r"64_(?P<major>[0-9]{1,2})(?P<minor>[0-9])?")
_PLAIN_VERSION = re.compile(r"[0-9]+(\.[0-9]+)*")  # 11.2


@dataclass(frozen=True)
class BuildInfo:
    """What TensorFlow's `build_info.py` states. Old releases state little, and None means "not stated"."""

    has_cuda: bool | None = None
    cuda: Version | None = None
    cudnn: Version | None = None


def read_build_info(search_path: Sequence[Path]) -> BuildInfo:
    """Read the build information of the first TensorFlow on this `sys.path`."""
    for folder in search_path:
        for package in _PACKAGE_FOLDERS:
            file = folder / package / "python" / "platform" / "build_info.py"
            try:
                text = file.read_text(encoding="utf-8", errors="replace")
            except OSError:
                continue
            if text:
                return parse_build_info(text)
    return BuildInfo()


def parse_build_info(text: str) -> BuildInfo:
    """Parse the text of a `build_info.py`."""
    is_cuda_build = _find_value("is_cuda_build", text)
    if is_cuda_build == "False":
        return BuildInfo(has_cuda=False)
    cuda = _parse_version(_find_value("cuda_version", text))
    if is_cuda_build != "True" and cuda is None:
        return BuildInfo()
    cudnn = _parse_version(_find_value("cudnn_version", text))
    return BuildInfo(has_cuda=True, cuda=cuda, cudnn=cudnn)


def _find_value(key: str, text: str) -> str:
    match = re.search(rf"\b{key}{_VALUE_AFTER_KEY}", text)
    return match["value"] if match else ""


def _parse_version(text: str) -> Version | None:
    match = _WINDOWS_VERSION.fullmatch(text)
    if match and match["minor"]:
        return Version(f"{match['major']}.{match['minor']}")
    if match:
        return Version(match["major"])
    if _PLAIN_VERSION.fullmatch(text):
        return Version(text)
    return None

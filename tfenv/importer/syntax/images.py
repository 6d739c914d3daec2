"""This module reads the version of TensorFlow, Python or CUDA from the name of a container image."""

import re
from collections.abc import Iterator

from tfenv.importer.dependency import Dependency
from tfenv.importer.syntax.common import with_version_range

_SERIES = r"(?P<series>\d+\.\d+)"
# Each package, and an image that has it. A registry's host may come before the name.
_IMAGES = (
    ("tensorflow", re.compile(rf"tensorflow/tensorflow:(?:(?P<exact>\d+\.\d+\.\d+)(?!\w)|{_SERIES})")),
    ("tensorflow", re.compile(r"tensorflow/tensorflow(?::(?!\d)|@|$)")),
    ("tensorflow", re.compile(r"nvidia/tensorflow:[\d.]+-tf(?P<series>\d)")),  # the tag is a date
    ("tensorflow", re.compile(rf"(?:jupyter/tensorflow-notebook:tensorflow-|floydhub/tensorflow:){_SERIES}")),
    ("python", re.compile(r"python:(?P<series>3\.\d+)")),
    ("cuda", re.compile(rf"nvidia/cuda(?:gl)?:{_SERIES}")),
)


def parse_image(image: str, original_text: str) -> Iterator[Dependency]:
    """Yield what a well-known image has, such as `tensorflow==1.14.0`. Any other image yields nothing."""
    parts = image.lower().split("/")
    for name, pattern in _IMAGES:
        match = pattern.match("/".join(parts[-2:])) or pattern.match(parts[-1])
        if match:
            found = match.groupdict()
            versions = found.get("exact") or (f"{found['series']}.*" if found else "")
            yield with_version_range(Dependency(original_text, name=name), versions)

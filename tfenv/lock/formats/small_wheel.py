"""This module converts a platform's small wheel to and from its table in tfenv's record.

The key needs no new format. An older tfenv passes over it, and installs the large wheel as other tools do.
"""

from typing import Any

from tfenv.lock.formats.fields import DamagedLock, read_field, read_optional_field
from tfenv.lock.formats.package_checks import check_package
from tfenv.lock.model import Package, PlatformLock
from tfenv.target import SMALL_DISTRIBUTION

SMALL_WHEEL_KEY = "small-wheel"


def small_wheel_to_record(wheel: Package) -> dict[str, Any]:
    record = {"url": wheel.url, "index": wheel.index, "size": wheel.size, "sha256": wheel.sha256}
    return {key: value for key, value in record.items() if value}


def read_small_wheel(platform_record: dict[str, Any], locked: PlatformLock) -> Package | None:
    """Return the small wheel in a platform's record, if it has one. It must match the locked TensorFlow."""
    where = f"`{SMALL_WHEEL_KEY}` for {locked.target.platform}"
    if SMALL_WHEEL_KEY not in platform_record:
        return None
    record = platform_record[SMALL_WHEEL_KEY]
    large_wheel = locked.tensorflow_wheel
    if large_wheel is None or locked.target.device != "cpu":
        raise DamagedLock(f"{where} needs a lock of TensorFlow for the CPU")
    wheel = Package(
        "wheel",
        SMALL_DISTRIBUTION,
        large_wheel.version,
        read_field(record, "url", str, where),
        sha256=read_field(record, "sha256", str, where).lower(),
        size=read_optional_field(record, "size", int, where),
        index=read_field(record, "index", str, where, default=""),
    )
    check_package(wheel)
    return wheel

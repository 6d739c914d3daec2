"""This module turns the raw readings of a machine into a `Host`.

The readings come by name. `standalone/read_host.py` makes and describes `system`, `nvml` and `cuda`, and
`nvidia_smi.py` makes `smi`. Any of them but `system` may be missing.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from tfenv.host.driver_problems import find_driver_problem
from tfenv.host.model import Gpu, Host, OtherCard
from tfenv.platforms import platform_name
from tfenv.standalone.read_host import Reading

_READING_LINE = re.compile(r'\{"(system|nvml|cuda)": \{')  # the start of `{"nvml": {"code": 0, ...}}`
_MAJOR_AND_MINOR = re.compile(r"\d+(\.\d+)?")  # the 14.2 of 14.2.1


def parse_readings(output: str) -> dict[str, Reading]:
    """Pick the readings out of the output of `read_host.py`, to which the driver may add lines of its own."""
    readings = {}
    for line in output.splitlines():
        if _READING_LINE.match(line):
            with suppress(ValueError, RecursionError):
                readings.update(json.loads(line))
    return readings


def nvml_was_loaded(readings: Mapping[str, Reading]) -> bool:
    """Tell whether NVML gave any answer, even an error. If it gave none, `nvidia-smi` takes its place."""
    return readings.get("nvml", {}).get("code") is not None


def host_from_readings(readings: Mapping[str, Reading], reader_failure: str | None = None) -> Host:
    """Describe a machine. `reader_failure` says how the process that read it hung or died, if it did."""
    system = readings["system"]
    cuda = readings.get("cuda", {})
    nvml = readings.get("nvml", {})
    if not nvml_was_loaded(readings):
        nvml = readings.get("smi") or nvml

    host = _build_host(system, nvml, cuda)
    problem = find_driver_problem(host, system=system, nvml=nvml, cuda=cuda, reader_failure=reader_failure)
    if problem is None and not host.gpus:
        # Login nodes often have the driver's files, or a toolkit's stub, and no card.
        return replace(host, driver=None, driver_cuda=None)
    return replace(host, driver_problem=problem)


def _build_host(system: Reading, nvml: Reading, cuda: Reading) -> Host:
    nvml_gpus = _gpus_in(nvml)  # every card
    cuda_gpus = _gpus_in(cuda)  # only those that CUDA_VISIBLE_DEVICES selects
    pci_gpus = tuple(Gpu(name) for name in system.get("cards", ()))  # found even without a driver

    visible_devices = system.get("visible_devices")
    selected_gpus = None
    if visible_devices is not None and cuda_gpus:
        selected_gpus = cuda_gpus

    return Host(
        platform=platform_name(system["system"], system["machine"]),
        gpus=nvml_gpus or cuda_gpus or pci_gpus,
        driver=nvml.get("driver") or system.get("kernel_module"),
        driver_cuda=_decode_cuda_version(cuda.get("cuda") or nvml.get("cuda")),
        driver_library=cuda.get("library") or system.get("libcuda"),
        visible_devices=visible_devices,
        device_order=system.get("device_order"),
        selected_gpus=selected_gpus,
        other_cards=tuple(OtherCard(vendor, name) for vendor, name in system.get("other_cards", ())),
        avx=system.get("avx"),
        glibc=_parse_os_version(system.get("glibc")),
        musl=system.get("musl", False),
        macos=_parse_os_version(system.get("macos")),
        wsl=system.get("wsl", False),
        container=system.get("container", False),
    )


def _gpus_in(reading: Reading) -> tuple[Gpu, ...]:
    return tuple(_make_gpu(*fields) for fields in reading.get("gpus", ()))


def _make_gpu(name: str, major: int, minor: int, memory_mib: int, uuid: str = "") -> Gpu:
    """Make a card from the fields of its reading, in which zero stands for unknown."""
    capability = Version(f"{major}.{minor}") if major else None
    return Gpu(name, capability, memory_mib or None, uuid)


def _decode_cuda_version(number: int | None) -> Version | None:
    """Read a version as the driver encodes it: 12020 is 12.2."""
    if not number:
        return None
    major, rest = divmod(number, 1000)
    return Version(f"{major}.{rest // 10}")


def _parse_os_version(text: str | None) -> Version | None:
    match = _MAJOR_AND_MINOR.match(text or "")
    return Version(match[0]) if match else None

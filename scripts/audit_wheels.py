"""This module works out what `matrices/wheels.toml` should hold, from the index's lists of files."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from email.message import Message
from itertools import compress

from packaging.version import Version

from tfenv.matrix.distributions import PLAIN_DISTRIBUTION, tensorflow_distributions
from tfenv.matrix.records import PlatformWheels, WheelSet
from tfenv.matrix.versions import series_of
from tfenv.matrix.wheel_files import WheelFile, group_wheel_files
from tfenv.target import SMALL_DISTRIBUTION

# A function that returns the wheels of the package of a given name.
ListWheels = Callable[[str], list[WheelFile]]

COMPILED_COMPANIONS = ("tensorflow-addons", "tensorflow-io", "tensorflow-text")
_GPU_DISTRIBUTION = "tensorflow-gpu"
_APPLE_DISTRIBUTION = "tensorflow-macos"
_APPLE_SILICON = "osx-arm64"
_LARGEST_SMALL_SHARE = 0.8  # of the plain wheel's size; where that has no GPU code, the two are the same size

HEADER = """\
# Which wheels exist. `python scripts/audit.py --write` writes this file.
# "3.7-3.10 on 2.17" is the Pythons, and then the oldest glibc or macOS.
# `small_wheels` are those that are much smaller than the `tensorflow` wheel, and have the same requirements.
format = 1
source = "The package index's lists of files. Yanked files and pre-releases are left out."
"""


def tensorflow_rows(
    list_wheels: ListWheels, oldest: Version, gpu_series: Sequence[Version]
) -> list[WheelSet]:
    """Return the rows of TensorFlow's own distributions, from the oldest version on.

    `gpu_series` are the series whose GPU build is the separate `tensorflow-gpu`.
    """
    plain_wheels = []
    for wheel in list_wheels(PLAIN_DISTRIBUTION):
        plain_wheels += _resolve_shell(wheel, list_wheels) if wheel.is_shell else [wheel]
    gpu_wheels = [wheel for wheel in list_wheels(_GPU_DISTRIBUTION) if series_of(wheel.version) in gpu_series]

    # Apple's own distribution counts only for the versions that have no plain wheel for Apple silicon.
    with_plain_wheel = {wheel.version for wheel in plain_wheels if wheel.platform == _APPLE_SILICON}
    apple_wheels = [
        wheel
        for wheel in list_wheels(_APPLE_DISTRIBUTION)
        if wheel.platform == _APPLE_SILICON and wheel.version not in with_plain_wheel
    ]

    today = date.today()
    rows = group_wheel_files(PLAIN_DISTRIBUTION, plain_wheels, today)
    rows += group_wheel_files(_GPU_DISTRIBUTION, gpu_wheels, today)
    rows += group_wheel_files(_APPLE_DISTRIBUTION, apple_wheels, today)
    rows.sort(key=lambda row: row.version)
    return [row for row in rows if row.version >= oldest]


def companion_rows(list_wheels: ListWheels) -> list[WheelSet]:
    """Return the rows of the companions that hold compiled code, and so need a wheel for each Python."""
    rows = []
    for name in COMPILED_COMPANIONS:
        rows += group_wheel_files(name, list_wheels(name), date.today())
    return rows


def small_rows(list_wheels: ListWheels, read_metadata: Callable[[WheelFile], Message]) -> list[WheelSet]:
    """Return the rows of the wheels that a CPU environment can take in place of the plain ones."""
    plain_wheels = {_purpose(wheel): wheel for wheel in list_wheels(PLAIN_DISTRIBUTION)}

    def can_replace_plain(small: WheelFile) -> bool:
        plain = plain_wheels.get(_purpose(small))
        if plain is None or small.is_shell or not small.size or not plain.size:
            return False
        if small.size > plain.size * _LARGEST_SMALL_SHARE or small.min_os != plain.min_os:
            return False
        return _requirements(read_metadata(small)) == _requirements(read_metadata(plain))

    candidates = list_wheels(SMALL_DISTRIBUTION)
    with ThreadPoolExecutor(max_workers=8) as pool:
        verdicts = list(pool.map(can_replace_plain, candidates))
    return group_wheel_files(SMALL_DISTRIBUTION, compress(candidates, verdicts), date.today())


def render(tensorflow: Iterable[WheelSet], companions: Iterable[WheelSet], small: Iterable[WheelSet]) -> str:
    """Return the text of the file that holds these rows."""
    arrays = {"wheels": tensorflow, "companion_wheels": companions, "small_wheels": small}
    return HEADER + "".join(_render_array(name, rows) for name, rows in arrays.items())


def _purpose(wheel: WheelFile) -> tuple[Version, str, Version]:
    return wheel.version, wheel.platform, wheel.python


def _requirements(metadata: Message) -> set[str]:
    return {*metadata.get_all("Requires-Dist", ()), *metadata.get_all("Requires-Python", ())}


def _resolve_shell(shell: WheelFile, list_wheels: ListWheels) -> list[WheelFile]:
    """Return a shell with the oldest system of each real wheel behind it. With none, it cannot install."""
    real_wheels = []
    for distribution in tensorflow_distributions().values():
        if distribution.behind_shell_on == shell.platform:
            real_wheels += list_wheels(distribution.name)
    required = (Version(shell.version.base_version), shell.platform, shell.python)
    return [
        replace(shell, min_os=wheel.min_os)
        for wheel in real_wheels
        if (wheel.version, wheel.platform, wheel.python) == required
    ]


def _render_array(name: str, rows: Iterable[WheelSet]) -> str:
    lines = "".join(f"  {_render_row(row)},\n" for row in rows)
    return f"\n{name} = [\n{lines}]\n"


def _render_row(row: WheelSet) -> str:
    fields = [f'name = "{row.distribution}"', f'version = "{row.version}"', f"uploaded = {row.uploaded}"]
    for platform, wheels in row.platforms.items():
        fields.append(f'{platform} = "{_render_platform_wheels(wheels)}"')
    return "{ " + ", ".join(fields) + " }"


def _render_platform_wheels(wheels: PlatformWheels) -> str:
    """Return text such as `3.7-3.10 3.12 on 2.17`."""
    runs: list[list[Version]] = []  # of consecutive Pythons
    for python in wheels.pythons:
        if runs and python.minor == runs[-1][-1].minor + 1:
            runs[-1].append(python)
        else:
            runs.append([python])
    words = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    if wheels.min_os:
        words.append(f"on {wheels.min_os}")
    return " ".join(words)

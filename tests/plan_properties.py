"""This module states what must hold of the planner for any request, and generates requests to try.

For any request and host there is a plan that meets every constraint, or a refusal whose suggestions work.
tests/unit tries a few examples of each property, and tests/integration tries many.
"""

import re
import shlex
from dataclasses import replace
from datetime import date

from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Gpu, Host
from tfenv.matrix import load_matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.plan.planner import make_plan, make_team_plans
from tfenv.plan.selection.search import can_plan
from tfenv.platforms import PLATFORMS
from tfenv.request import Request

MATRIX = load_matrix()
SERIES = [str(release.series) for release in MATRIX.releases]
CAPABILITIES = ["2.1", "3.0", "3.7", "5.0", "6.1", "7.0", "7.5", "8.0", "8.6", "8.9", "9.0", "12.0"]
DRIVERS = ["390.87", "410.79", "440.33", "452.39", "470.82", "525.60.13", "535.183.01", "570.86.15", "590.44"]
PACKAGES = ["pandas", "numpy>=2", "tensorflow-gpu", *(companion.name for companion in MATRIX.companions)]
FRAMEWORK_PACKAGES = [("torch",), ("jax[cuda12]",), ("torch", "jax[cuda12]")]

# These facts are written out again here, so that the planner is not its own judge.
# The oldest branch of the driver for each CUDA, on Linux and on Windows.
DRIVER_FLOORS = {"10.0": (410, 411), "10.1": (418, 418), "11": (450, 451), "12": (525, 528)}
# The first CUDA for each major compute capability.
FIRST_CUDA = {7: "9.0", 8: "11.0", 9: "11.8", 12: "12.8"}
# The oldest branch of the driver that can compile each series' PTX for a Hopper card.
HOPPER_DRIVERS = {"2.16": 525, "2.17": 545, "2.18": 545, "2.19": 555, "2.20": 555, "2.21": 555, "2.22": 555}

# The field of a request that each flag sets, where the two names differ.
FIELDS_BY_FLAG = {"--tf": "tensorflow", "--platform": "platforms", "--gpu": "gpus"}


def none_or_one_of(values):
    return st.none() | st.sampled_from(values)


def some_of(values, most):
    return st.lists(st.sampled_from(values), max_size=most, unique=True).map(tuple)


requests = st.builds(
    Request,
    tensorflow=none_or_one_of(SERIES)
    | st.sampled_from([str(version) for version in MATRIX.versions])
    | st.sampled_from(["latest", ">=2.9,<2.12", "<2", ">=2.16", "9.9", "banana", "1.4", "2.8.9"]),
    python=st.none() | none_or_one_of(["2.7", ">=3.9", *(f"3.{minor}" for minor in range(5, 16))]),
    device=st.sampled_from(["auto", "gpu", "cpu"]),
    backend=none_or_one_of(["conda", "pip"]),
    platforms=st.just(()) | some_of([*PLATFORMS, "wsl2"], 1),
    packages=st.just(()) | some_of(PACKAGES, 2),
    as_of=st.none() | none_or_one_of([date(2018, 1, 1), date(2022, 6, 1), date(2025, 1, 1)]),
)
team_platforms = some_of([*PLATFORMS, "wsl2"], 3)
text_fields = st.sampled_from(["tensorflow", "python", "driver", "glibc", "gpus", "platforms", "packages"])
typed_texts = st.text(max_size=12) | st.text("0123456789.*<>=!~, vx+-", max_size=10)


@st.composite
def hosts(draw):
    platform = draw(st.just("linux-64") | st.sampled_from(PLATFORMS))
    capabilities = () if platform.startswith("osx") else draw(some_of(CAPABILITIES, 2))
    linux = platform.startswith("linux")
    return Host(
        platform,
        gpus=tuple(Gpu("card", Version(capability)) for capability in capabilities),
        driver=draw(none_or_one_of(DRIVERS)) if capabilities else None,
        avx=draw(st.sampled_from([True] * 9 + [False])),
        glibc=Version(draw(st.sampled_from(["2.35", "2.28", "2.17", "2.35", "2.12"]))) if linux else None,
        musl=linux and draw(st.sampled_from([False] * 9 + [True])),
        wsl=platform == "linux-64" and draw(st.booleans()),
    )


def assert_plan_or_working_suggestions(request, host):
    try:
        assert_plan_is_sound(request, host)
    except BadRequest as refusal:
        hint = refusal.hint
    else:
        return
    for offer in re.split(r", or |\. (?=To try)", hint):
        suggested = follow_offer(request, offer)
        assert suggested != request, hint
        assert_plan_is_sound(suggested, host)


def assert_one_plan_a_platform_or_a_refusal(request, platforms):
    try:
        plans = make_team_plans(replace(request, platforms=platforms), MATRIX, "linux-64")
    except BadRequest as refusal:
        hint = refusal.hint
    else:
        expected = {name.replace("wsl2", "linux-64") for name in platforms} or {"linux-64"}
        assert sorted(plan.target.platform for plan in plans) == sorted(expected)
        return
    assert "`--" in hint


def assert_no_traceback(field, text):
    value = text
    if field in ("gpus", "platforms"):
        value = (text,)
    elif field == "packages":
        value = (f"numpy{text}",)
    try:
        outcome = make_plan(replace(Request("2.8"), **{field: value}), Host("linux-64"), MATRIX).reasons
    except BadRequest as refusal:
        outcome = refusal.hint
    assert outcome


def check_shared_stack(series, backend, packages):
    """Assert that a plan's stack suits TensorFlow and its frameworks. Return how many of them share it."""
    request = Request(series, device="gpu", backend=backend, packages=packages)
    if not can_plan(request, Host("linux-64"), MATRIX):
        return 0
    plan = make_plan(request, Host("linux-64"), MATRIX)
    target = plan.target
    release = MATRIX.release_of(Version(series))
    assert (target.cuda.major, target.cudnn.major) == (release.cuda.major, release.cudnn.major)
    assert target.cudnn >= release.cudnn

    requirements = [Requirement(line) for line in plan.requirements]
    pins = {pin.name: str(pin.specifier).removeprefix("==") for pin in requirements}
    sharing_builds = [build for build in plan.frameworks if build.nvidia]
    for build in sharing_builds:
        assert target.python in build.pythons
        assert all(pins[name] in versions for name, versions in build.nvidia.items())
        assert {cuda_generation(name) for name in pins} - {None} == {target.cuda.major}
        assert Version(pins[f"nvidia-cudnn-cu{target.cuda.major}"]).release[:2] == target.cudnn.release
        assert not any("cud" in spec for spec in plan.conda_specs)
    return len(sharing_builds)


def follow_offer(request, offer):
    """Return the request of a user who does what one alternative of a hint says."""
    to_add, _, to_drop = offer.replace("Leave out", "leave out").partition("leave out")
    changes = {}
    words = iter(split_quoted_flags(to_add))
    for flag in words:
        field = FIELDS_BY_FLAG.get(flag, flag.removeprefix("--").replace("-", "_"))
        if field == "allow_unsupported":
            changes[field] = True
        elif field in ("platforms", "gpus"):
            changes[field] = (next(words),)
        else:
            changes[field] = next(words)

    dropped_words = split_quoted_flags(to_drop)
    changes["packages"] = tuple(line for line in request.packages if line not in dropped_words)
    if "--as-of" in dropped_words:
        changes["as_of"] = None
    return replace(request, **changes)


def split_quoted_flags(text):
    """Return the words of the flags that a text holds between backticks."""
    return shlex.split(" ".join(re.findall(r"`(--[^`]+)`", text)))


def assert_plan_is_sound(request, host):
    plan = make_plan(request, host, MATRIX)
    assert_meets_the_request(plan, request, host)
    assert_can_be_installed(plan, request)
    if not request.allow_unsupported and request.platforms in ((), (host.platform,)):
        assert_runs_on(plan, request, host)


def as_specifier(text, *, two_parts_mean_series):
    if text[0] in "<>":
        return SpecifierSet(text)
    if two_parts_mean_series and text.count(".") == 1:
        return SpecifierSet(f"=={text}.*")
    return SpecifierSet(f"=={text}")


def assert_meets_the_request(plan, request, host):
    target = plan.target
    if request.tensorflow not in (None, "latest"):
        assert target.tensorflow in as_specifier(request.tensorflow, two_parts_mean_series=True)
    if request.python:
        assert target.python in as_specifier(request.python, two_parts_mean_series=False)
    assert request.device in ("auto", target.device)
    assert request.backend in (None, target.backend)
    platform = request.platforms[0] if request.platforms else host.platform
    assert target.platform == platform.replace("wsl2", "linux-64")
    assert set(request.packages) <= {Requirement(line).name for line in plan.packages} | set(plan.packages)


def assert_can_be_installed(plan, request):
    target = plan.target
    (wheels,) = (
        row for row in MATRIX.wheels_of(target.tensorflow) if row.distribution == target.distribution
    )
    build = wheels.platforms[target.platform]
    assert target.python in build.pythons
    assert build.min_os is None or build.min_os <= target.min_os
    assert request.as_of is None or wheels.uploaded <= request.as_of
    stack = [line for line in plan.requirements if line not in ("pip", "tensorboard")]
    assert all(str(Requirement(line).specifier).startswith("==") for line in stack)
    if target.cuda:
        assert target.cuda.major == MATRIX.release_of(target.tensorflow).cuda.major
        assert target.platform == "linux-64" or target.tensorflow < Version("2.11")


def assert_runs_on(plan, request, host):
    target = plan.target
    assert not host.musl
    assert host.avx or not host.platform.endswith("-64")
    assert host.glibc is None or target.min_os <= host.glibc
    if target.cuda is None:
        assert request.device == "cpu" or not host.gpus or plan.warnings
        return

    series = MATRIX.release_of(target.tensorflow).series
    driver = request.driver or host.driver
    capabilities = [Version(text) for text in request.gpus] or [gpu.capability for gpu in host.gpus]
    for capability in capabilities:
        assert capability >= Version("6.0" if series >= Version("2.17") else "3.5")
        assert capability.major < 10 or series >= Version("2.21")
        if capability.major == 9 and driver:
            assert Version(driver).major >= HOPPER_DRIVERS.get(str(series), 520)
        assert target.cuda >= Version(FIRST_CUDA.get(capability.major, "0"))
        assert capability.major > 3 or target.cudnn <= Version("8.5")
    if driver:
        on_linux, on_windows = DRIVER_FLOORS.get(str(target.cuda)) or DRIVER_FLOORS[str(target.cuda.major)]
        uses_windows_driver = host.wsl or host.platform == "win-64"
        assert Version(driver).major >= (on_windows if uses_windows_driver else on_linux)

"""A package that needs a newer glibc or macOS is refused with that reason. The real solvers run."""

import pytest
from packaging.version import Version

from tests.unit.lock.stack import LATE, Heard, lock_request, locked
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.model import PlanInputs
from tfenv.request import Request

pytestmark = pytest.mark.usefixtures("registry")


def test_a_wheel_for_a_newer_macos_names_the_oldest_that_will_do(registry):
    registry.wheel("fast", "1.0", tag="py3-none-macosx_13_0_arm64")
    registry.wheel("fast", "2.0", tag="py3-none-macosx_14_0_arm64")
    with pytest.raises(BadRequest, match=r"fast needs macOS 13\.0 or newer.* run on 12\.0") as refusal:
        locked("fast", platform="osx-arm64", min_os="12.0")
    assert "`--macos 13.0`" in refusal.value.hint


def test_no_setting_is_offered_if_this_machine_is_too_old(registry):
    registry.wheel("fast", "1.0", tag="py3-none-manylinux_2_31_x86_64")
    host = Host("linux-64", glibc=Version("2.30"))
    with pytest.raises(BadRequest, match=r"glibc 2\.31 or newer, but this system has 2\.30") as refusal:
        locked("fast", min_os="2.30", inputs=PlanInputs(Request(), host, load_matrix()))
    assert "--glibc" not in refusal.value.hint


def test_a_wheel_for_another_platform_is_not_blamed_on_the_systems_age(registry):
    registry.wheel("fast", "1.0", tag="py3-none-win_amd64")
    with pytest.raises(BadRequest, match="fast does not fit TensorFlow"):
        locked("fast")


def test_a_conda_package_for_a_newer_glibc_names_the_setting(registry):
    registry.conda("tool", "1.0", "__glibc >=2.34,<3.0.a0")
    with pytest.raises(BadRequest, match=r"conda package tool needs Linux with glibc 2\.34") as refusal:
        lock_request(backend="conda", conda_packages=("tool",))
    assert "`--glibc 2.34`" in refusal.value.hint


def test_a_much_older_release_is_blamed_on_the_systems_age(registry):
    registry.wheel("fast", "1.0", tag="py3-none-manylinux2014_x86_64", day="2018-01-01")
    registry.wheel("fast", "2.0", tag="py3-none-manylinux_2_31_x86_64", day=LATE)
    heard = Heard()
    locked("fast", progress=heard, era=None)
    assert "needs a newer system than Linux with glibc 2.17" in " ".join(heard.lines)


@pytest.mark.extended
def test_a_conda_package_with_another_fault_is_not_blamed_on_the_systems_age(registry):
    registry.conda("tool", "1.0", "__glibc >=2.34,<3.0.a0", "python <3")
    with pytest.raises(BadRequest, match="conda package tool does not fit"):
        lock_request(backend="conda", conda_packages=("tool",))

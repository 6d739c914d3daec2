import pytest
from packaging.version import Version

from tfenv.util.markers import marker_holds


@pytest.mark.parametrize(
    ("marker", "platform", "holds"),
    [
        pytest.param("", "win-64", True, id="empty"),
        pytest.param("os_name == 'nt' and platform_machine == 'AMD64'", "win-64", True, id="windows"),
        pytest.param("platform_machine == 'arm64'", "osx-64", False, id="other-processor"),
        pytest.param("sys_platform == 'win32'", "win-arm64", True, id="unknown-processor"),
        pytest.param("platform_system == 'Linux'", "wsl2", True, id="wsl2"),
        pytest.param("python_full_version >= '3.10.4'", "linux-64", True, id="newest-patch"),
        pytest.param("os_name ~= 'nt'", "linux-64", True, id="left-to-the-resolver"),
    ],
)
def test_a_marker_is_judged_for_the_named_platform(marker, platform, holds):
    assert marker_holds(marker, platform, Version("3.10")) == holds

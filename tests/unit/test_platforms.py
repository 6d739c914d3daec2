"""The table of platforms, and the spellings that a user may type."""

import pytest
from packaging.markers import Marker

from tfenv.errors import BadRequest
from tfenv.platforms import PLATFORMS, get_platform, parse_lock_platform, parse_platform, platform_name


@pytest.mark.parametrize(
    ("text", "name", "name_in_lock"),
    [
        ("osx-arm64", "osx-arm64", "osx-arm64"),
        (" Linux ", "linux-64", "linux-64"),
        ("linux-x86_64", "linux-64", "linux-64"),
        ("linux-arm64", "linux-aarch64", "linux-aarch64"),
        ("win", "win-64", "win-64"),
        ("Windows", "win-64", "win-64"),
        ("wsl", "wsl2", "linux-64"),
        ("WSL2", "wsl2", "linux-64"),
    ],
)
def test_each_spelling_is_read(text: str, name: str, name_in_lock: str) -> None:
    assert parse_platform(text) == name
    assert parse_lock_platform(text) == name_in_lock


def test_an_unknown_platform_is_refused_with_the_known_ones() -> None:
    with pytest.raises(BadRequest, match="a platform named 'amiga'") as refusal:
        parse_platform("amiga")
    assert all(name in refusal.value.context for name in (*PLATFORMS, "wsl2"))


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_record_describes_its_own_platform_and_no_other(name: str) -> None:
    platform = get_platform(name)
    assert platform_name(platform.system.sys_platform, platform.machine) == name
    marker = Marker(platform.marker)
    assert [other for other in PLATFORMS if marker.evaluate(get_platform(other).marker_values)] == [name]

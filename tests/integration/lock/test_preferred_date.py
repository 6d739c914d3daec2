"""With a preferred date, packages come from that day, and from a later one only where they must."""

from dataclasses import replace
from datetime import date

import pytest

from tests.unit.lock.stack import LATE, Heard, plan_for, versions
from tfenv.errors import BadRequest
from tfenv.lock.changes import describe_changes
from tfenv.lock.solve import solve
from tfenv.lock.staleness import describe_staleness
from tfenv.lock.storage import read_lock, render_lock, write_lock
from tfenv.progress import Progress
from tfenv.request import Request

DAY = date(2020, 6, 1)
LINUX, WINDOWS = "cp310-cp310-manylinux2014_x86_64", "cp310-cp310-win_amd64"


@pytest.fixture(autouse=True)
def history(registry):
    """Publish `plot` and `font` once a year. Version 1 is the one of the preferred day."""
    for version, year in enumerate((2019, 2020, 2021, 2022, 2023)):
        registry.wheel("font", str(version), day=f"{year}-01-01")
        registry.wheel("plot", str(version), "font", day=f"{year}-02-01")


def dated(*packages, day=DAY, progress=None, **options):
    request = Request("2.8", packages=packages, prefer_date=day)
    return solve(request, [plan_for(*packages, prefer_date=day)], progress or Progress(), **options)


def chosen(lock, *names):
    return tuple(versions(lock)[name] for name in names)


def test_packages_and_their_dependencies_are_of_the_day_and_current_ones_are_not(registry):
    registry.wheel("certifi", "3.0", "bundle", day=LATE)
    registry.wheel("bundle", "1.0", day=LATE)
    assert chosen(dated("plot"), "plot", "font", "certifi", "pip") == ("1", "1", "3.0", "2.0")


def test_tensorflows_own_needs_keep_their_era_but_numpy_follows_the_day(registry):
    registry.wheel("numpy", "1.22.0", day="2022-01-01")
    registry.wheel("gast", "1.5", day="2022-01-01")
    assert chosen(dated(), "numpy", "gast") == ("1.21.0", "1.5")
    assert chosen(dated(day=date(2025, 1, 1)), "numpy", "gast") == ("1.22.0", "1.5")


@pytest.mark.parametrize("line", ["plot>=2", "plot==2"])
def test_a_later_bound_gets_the_earliest_version_with_the_dependencies_of_its_time(line):
    assert chosen(dated(line), "plot", "font") == ("2", "2")


def test_a_package_that_did_not_exist_yet_moves_only_what_it_must(registry):
    registry.wheel("chart", "0.1", "plot", "numpy", day="2022-06-01")
    registry.wheel("chart", "0.2", "plot", day=LATE)
    assert chosen(dated("chart", "plot"), "chart", "plot", "font") == ("0.1", "1", "1")


def test_a_dependency_that_came_later_than_its_dependent_gets_its_earliest_fit(registry):
    registry.wheel("early", "1.0", "font>=2")
    assert chosen(dated("early", "plot"), "font", "plot") == ("2", "1")


def test_a_conflict_on_the_day_takes_the_first_release_that_ends_it(registry):
    for version in range(1, 9):
        registry.wheel(
            "lab", str(version), "plot<1" if version < 4 else "plot", day=f"{2019 + version}-01-01"
        )
    assert chosen(dated("lab", "plot>=1"), "lab", "plot") == ("4", "1")


@pytest.mark.parametrize("line", ["fast", "user"])
def test_a_package_with_no_wheel_yet_gets_its_first_one_with_the_dependencies_of_that_time(registry, line):
    registry.wheel("user", "1.0", "fast")
    registry.source("fast", "1.0")
    registry.wheel("fast", "1.0", tag=WINDOWS)
    registry.wheel("fast", "2.0", "font", tag=LINUX, day="2021-01-01")
    registry.wheel("fast", "3.0", tag=LINUX, day=LATE)
    assert chosen(dated(line), "fast", "font") == ("2.0", "2")


def test_plain_source_stays_on_the_day(registry):
    registry.source("plain", "1.0")
    registry.wheel("plain", "2.0", day=LATE)
    assert chosen(dated("plain"), "plain") == ("1.0",)


def test_an_editors_package_is_not_held_back(registry):
    registry.wheel("ipykernel", "5.0")
    registry.wheel("ipykernel", "6.0", "font>=3", day=LATE)
    lock = dated("plot", "ipykernel", previous=dated("plot"))
    assert chosen(lock, "ipykernel", "plot", "font") == ("6.0", "1", "3")


def test_a_later_lock_keeps_an_upgrade_and_adds_from_the_day(registry):
    first = dated("font")
    upgraded = dated("font", previous=first, upgrade=["font"])
    assert describe_changes(first, upgraded) == ["~ font 1 -> 4"]
    assert describe_changes(upgraded, dated("font", "plot", previous=upgraded)) == ["+ plot 1"]

    registry.wheel("early", "1.0", "font>=2")
    assert chosen(dated("font", "early", previous=first), "font") == ("2",)


def test_the_date_is_recorded_and_another_one_chooses_again(tmp_path):
    lock = dated("plot")
    write_lock(lock, tmp_path / "pylock.toml")
    assert read_lock(tmp_path / "pylock.toml").request.prefer_date == DAY

    later = date(2021, 6, 1)
    assert describe_staleness(lock, lock.request) == []
    assert describe_staleness(lock, replace(lock.request, prefer_date=later)) == [
        "prefer-date: locked for 2020-06-01, and now 2021-06-01"
    ]
    assert chosen(dated("plot", day=later, previous=lock), "plot") == ("2",)
    assert "prefer_date" not in render_lock(dated("plot", day=None))


def test_an_index_with_no_upload_times_gives_a_note(registry):
    registry.plain, heard = True, Heard()
    assert chosen(dated("plot", progress=heard), "plot") == ("4",)
    assert any("newest versions, not those of 2020-06-01" in line for line in heard.lines)


def test_a_true_conflict_is_explained_without_the_date():
    with pytest.raises(BadRequest, match=r"pandas==3\.0\.0 does not fit") as refusal:
        dated("pandas==3.0.0")
    assert "exclude-newer" not in refusal.value.context

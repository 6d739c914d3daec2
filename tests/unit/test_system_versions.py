"""Packages are chosen for this machine's glibc or macOS, and a team's for an older one."""

from dataclasses import replace

import pytest
from packaging.version import Version

from tests.unit.lock.stack import plan_for
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.formats.record import request_from_record, request_to_record
from tfenv.lock.model import Lock, Package, PlatformLock
from tfenv.lock.relocking import plan_for_locked_target
from tfenv.lock.solving.more_packages import plan_with_more_packages
from tfenv.lock.staleness import describe_staleness
from tfenv.lock.system_needs import with_needed_os
from tfenv.matrix import load_matrix
from tfenv.plan.locked_target import review_target
from tfenv.plan.planner import make_plan, make_team_plans
from tfenv.project.file import read_project
from tfenv.request import Request

MAC = Host("osx-arm64", macos=Version("15.3"))
LINUX = Host("linux-64", avx=True, glibc=Version("2.36"))


def plan(host, *, portable=False, **fields):
    return make_plan(Request("2.15", **fields), host, load_matrix(), portable=portable)


def wheel(tag):
    return Package("wheel", "fast", "1.0", f"https://packages.example/fast-1.0-py3-none-{tag}.whl")


@pytest.mark.parametrize(
    ("host", "fields", "expected"),
    [
        (MAC, {}, "15.3"),
        (MAC, {"macos": "13"}, "13.0"),
        (MAC, {"macos": "14,6,1"}, "14.6"),
        (MAC, {"macos": "26"}, "15.3"),
        (MAC, {"glibc": "2.17"}, "15.3"),
        (MAC, {"portable": True}, "12.0"),
        (MAC, {"portable": True, "macos": "14"}, "14.0"),
        (LINUX, {}, "2.36"),
        (LINUX, {"macos": "13"}, "2.36"),
        (LINUX, {"portable": True}, "2.28"),
        (LINUX, {"platforms": ("osx-arm64",)}, "12.0"),
    ],
)
def test_the_system_that_packages_are_chosen_for(host, fields, expected):
    assert str(plan(host, **fields).target.min_os) == expected


@pytest.mark.parametrize(("macos", "expected"), [(None, "12.0"), ("14", "14.0")])
def test_a_teams_lock_follows_only_its_request(macos, expected):
    request = Request("2.15", platforms=("linux-64", "osx-arm64"), macos=macos)
    plans = make_team_plans(request, load_matrix(), "linux-64")
    assert [str(one.target.min_os) for one in plans] == ["2.28", expected]


def test_a_group_with_pytorch_leaves_a_portable_plan_portable():
    larger = plan_with_more_packages(plan(LINUX, portable=True, device="gpu"), ["torch"])
    assert larger.frameworks
    assert str(larger.target.min_os) == "2.28"


@pytest.mark.parametrize("text", ["Sonoma", "2.28", "140", "", "14.x"])
def test_a_wrong_macos_is_refused(text):
    with pytest.raises(BadRequest, match="is not a version of macOS") as refusal:
        plan(MAC, macos=text)
    assert "`--macos 14`" in refusal.value.hint


def test_a_lock_records_macos_and_is_stale_only_if_it_changes():
    request = request_from_record(request_to_record(Request("2.15", macos="14.0")))
    lock = Lock(request, (PlatformLock(plan(MAC).target, ()),))
    assert describe_staleness(lock, Request("2.15", macos="14")) == []
    assert describe_staleness(lock, Request("2.15")) == ["macos: locked for 14.0, and now the default"]


def test_a_change_to_an_environment_keeps_its_macos():
    platform_lock = PlatformLock(plan(MAC, macos="13").target, ())
    again = plan_for_locked_target(platform_lock, Request("2.15"), MAC)
    assert again.inputs.request.macos == str(again.target.min_os) == "13.0"


def test_a_lock_for_a_newer_macos_names_the_flag():
    with pytest.raises(BadRequest, match=r"macOS 14\.0") as refusal:
        review_target(plan(MAC, macos="14").target, replace(MAC, macos=Version("13.2")), load_matrix())
    assert "--macos 13.2" in refusal.value.hint


def test_init_writes_macos_to_the_project_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("init", "--tf", "2.15", "--platform", "osx-arm64", "--macos", "14").returncode == 0
    assert Version(read_project(tmp_path / "tfenv.toml").request.macos) == Version("14")


@pytest.mark.parametrize(
    ("chosen_for", "package", "expected"),
    [
        ("2.36", wheel("any"), "2.28"),
        ("2.36", wheel("manylinux_2_34_x86_64"), "2.34"),
        ("2.36", wheel("manylinux_2_34_x86_64.manylinux2014_x86_64"), "2.28"),
        ("2.36", Package("conda", "fast", "1.0", "", depends=("__glibc >=2.34,<3.0.a0",)), "2.34"),
        ("2.17", wheel("any"), "2.17"),
    ],
)
def test_a_lock_may_be_installed_wherever_its_packages_run(chosen_for, package, expected):
    platform_lock = PlatformLock(plan_for(min_os=chosen_for).target, (package,))
    assert str(with_needed_os(platform_lock).min_os) == expected

"""Locks with conda packages, groups and local folders are stored whole, and compared by their meaning."""

from dataclasses import replace

import pytest

from tests.unit.lock.sample import SAMPLES_V2, sample_lock, sample_lock_v2
from tfenv.errors import BadRequest
from tfenv.lock.changes import describe_changes
from tfenv.lock.merge_conflicts import read_conflicted_lock
from tfenv.lock.staleness import describe_staleness, has_same_packages, request_without_credentials
from tfenv.lock.storage import read_lock, render_lock
from tfenv.request import Group, LocalPackage, Request

both_formats = pytest.mark.parametrize("backend", ["conda", "pip"])


def read_text_as_lock(tmp_path, text):
    path = tmp_path / "lock"
    path.write_text(text, encoding="utf-8")
    return read_lock(path)


@both_formats
def test_the_stored_sample_is_read_whole_and_written_again_as_it_is(backend):
    lock = sample_lock_v2(backend)
    assert read_lock(SAMPLES_V2[backend]) == lock
    assert render_lock(lock) == SAMPLES_V2[backend].read_text(encoding="utf-8")


@both_formats
@pytest.mark.parametrize(
    "change",
    [
        {"conda_packages": ("ffmpeg",)},
        {"groups": (Group("dev", ()),)},
        {"local_packages": (LocalPackage("."),)},
    ],
)
def test_only_a_new_feature_needs_format_2(backend, change):
    key = "tfenv.format: '{}'" if backend == "conda" else "format = {}"
    lock = sample_lock(backend)
    assert key.format(1) in render_lock(lock)
    assert key.format(2) in render_lock(replace(lock, request=replace(lock.request, **change)))


def test_a_file_that_is_cut_off_between_the_groups_of_a_package_is_refused(tmp_path):
    text = render_lock(sample_lock_v2("conda"))
    with pytest.raises(BadRequest, match="lost one of its groups"):
        read_text_as_lock(tmp_path, text[: text.rindex("- name: zipp")])


@both_formats
def test_the_sides_of_a_merge_conflict_keep_their_groups_and_folders(backend, tmp_path):
    lock = sample_lock_v2(backend)
    path = tmp_path / "lock"
    path.write_text(f"<<<<<<< HEAD\n# ours\n=======\n>>>>>>> theirs\n{render_lock(lock)}", encoding="utf-8")
    assert [describe_changes(side, lock) for side in read_conflicted_lock(path)] == [[], []]


def test_spelling_and_order_do_not_make_a_lock_out_of_date():
    lock = sample_lock_v2("pip")
    own, tools = lock.request.local_packages
    request = replace(
        lock.request,
        conda_packages=("FFmpeg >= 6",),
        groups=(Group("empty", ()), Group("main", ("Sphinx",)), Group("Dev", (" pytest",))),
        local_packages=(
            replace(tools, path="./../our tools/", name="tools"),
            replace(own, extras=("Plots",)),
        ),
    )
    assert describe_staleness(lock, request) == []
    assert has_same_packages(lock.request, replace(request, tensorflow="2.15"))


def test_each_new_kind_of_difference_is_named():
    lock = sample_lock_v2("pip")
    own, _tools = lock.request.local_packages
    request = replace(
        lock.request,
        conda_packages=("gdal",),
        groups=(Group("dev", ("pytest", "ruff")),),
        local_packages=(replace(own, fingerprint="other"),),
    )
    assert not has_same_packages(lock.request, request)
    assert describe_staleness(lock, request) == [
        "conda-packages: gdal is asked for, and not in the lock",
        "conda-packages: ffmpeg>=6 is in the lock, and no longer asked for",
        "group dev: ruff is asked for, and not in the lock",
        "group main: sphinx is in the lock, and no longer asked for",
        "groups: empty is in the lock, and no longer asked for",
        "editable: the folder ../our tools is in the lock, and no longer asked for",
        "editable: the requirements of the project's own package (with plots) have changed",
    ]


def test_a_group_is_recorded_without_its_credentials():
    request = Request(groups=(Group("dev", ("kit @ https://me:secret@packages.example/kit.zip",)),))
    (group,) = request_without_credentials(request).groups
    assert group.packages == ("kit @ https://packages.example/kit.zip",)


def test_changes_name_conda_packages_groups_and_folders():
    old, new = sample_lock("pip"), sample_lock_v2("pip")
    assert describe_changes(old, new) == [
        "+ colorama 1.0 (linux-64)",
        "+ colorama 1.0 in the group dev (win-64)",
        "+ ffmpeg 6.1 from conda",
        "+ pytest 1.0 in the group dev",
        "+ sphinx 1.0 in the group main",
        "+ thesis from the project's folder, with [plots]",
        "+ tools from the folder ../our tools",
        "+ zipp 1.0 in the groups dev, main",
    ]
    linux = new.platforms[0]
    packages = tuple(replace(one, groups=()) if one.name == "pytest" else one for one in linux.packages)
    changed = replace(
        linux,
        packages=packages,
        local_packages=tuple(replace(local, fingerprint="other") for local in linux.local_packages),
    )
    assert describe_changes(replace(new, platforms=(linux,)), replace(new, platforms=(changed,))) == [
        "~ pytest 1.0: now for everyone",
        "~ tools: its requirements or scripts have changed",
    ]

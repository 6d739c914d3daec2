"""Locking again after git has failed to merge a lock keeps the versions of both teammates."""

import shutil
import subprocess

import pytest

from tests.unit.lock.stack import lock_request, versions
from tfenv.lock.merge_conflicts import read_conflicted_lock
from tfenv.lock.storage import ConflictedLock, read_lock, render_lock
from tfenv.request import Group

pytestmark = pytest.mark.skipif(shutil.which("git") is None, reason="git is not installed")


def merge_with_git(folder, ours, base, theirs, *flags):
    paths = [folder / name for name in ("ours", "base", "theirs")]
    for path, lock in zip(paths, (ours, base, theirs), strict=True):
        path.write_text(render_lock(lock), encoding="utf-8")
    subprocess.run(["git", "merge-file", *flags, *paths], check=False)
    return paths[0]


@pytest.mark.parametrize("backend", ["conda", "pip"])
def test_the_versions_of_both_sides_stay(registry, tmp_path, backend):
    names = ("altair", "arrow", "tqdm")
    for name in names:
        registry.wheel(name, "1.0")
    groups = (Group("dev", ("tqdm",)),)
    base = lock_request(backend=backend)
    ours = lock_request("altair", backend=backend, previous=base)
    theirs = lock_request("arrow", groups=groups, backend=backend, previous=base, upgrade=["gast"])
    for name in (*names, "gast"):
        registry.wheel(name, "3.0")

    for flags in ([], ["--diff3"]):
        path = merge_with_git(tmp_path, ours, base, theirs, *flags)
        with pytest.raises(ConflictedLock, match="git merge conflict at line") as refusal:
            read_lock(path)
        assert "`tfenv lock --lock " in refusal.value.hint
        first_side, _other_side = read_conflicted_lock(path)
        assert versions(first_side) == versions(ours) | versions(theirs)
        assert (first_side.request.packages, first_side.request.groups) == (("altair", "arrow"), groups)
    merged = lock_request("altair", "arrow", groups=groups, backend=backend, previous=first_side)
    assert versions(merged) == versions(ours) | versions(theirs)


def test_a_merge_that_git_takes_for_clean_is_noticed_too(registry, tmp_path):
    for name in ("httpx", "tqdm"):
        registry.wheel(name, "1.0")
    base = lock_request("gast", "numpy")
    ours = lock_request("httpx", "gast", "numpy", previous=base)
    theirs = lock_request("gast", "tqdm", "numpy", previous=base)
    path = merge_with_git(tmp_path, ours, base, theirs)
    with pytest.raises(ConflictedLock, match="was merged by git or edited"):
        read_lock(path)
    (merged,) = read_conflicted_lock(path)
    assert versions(merged) == versions(ours) | versions(theirs)


def test_a_file_with_no_readable_side_gives_no_versions(tmp_path):
    path = tmp_path / "pylock.toml"
    path.write_text("<<<<<<< HEAD\nlock-version = \n=======\n>>>>>>> theirs\n")
    with pytest.raises(ConflictedLock) as refusal:
        read_lock(path)
    assert "Run `tfenv lock`." in refusal.value.hint
    assert read_conflicted_lock(path) == []

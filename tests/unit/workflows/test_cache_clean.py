"""`tfenv cache clean` knows what is in use, waits for other runs, and finishes what they left."""

import errno
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.tiny_packages import Notes
from tests.unit.workflows.toys import LOCK
from tfenv.cache import clean, scratch
from tfenv.cache.entries import packages_dir
from tfenv.cache.scratch import scratch_folder
from tfenv.lock.solving.one_platform import PlatformSolver
from tfenv.progress import Progress, format_size
from tfenv.util.paths import cache_dir
from tfenv.workflows.clean import clean_cache

pytestmark = pytest.mark.usefixtures("empty_cache")


def write(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    return path


def replace_links_with_copies():
    copy = shutil.copytree(packages_dir(), cache_dir() / "copy", symlinks=True)
    shutil.rmtree(packages_dir())
    copy.rename(packages_dir())


def test_a_package_is_used_until_its_last_environment_is_removed(locked_project, create, tfenv, cli):
    locked_project.unlink()
    for name in ("one", "two"):
        create("--lock", LOCK, "--name", name)
    replace_links_with_copies()
    packages = tfenv("cache", "show")["packages"]
    size = sum(package["bytes"] for package in packages)

    assert tfenv("cache", "show")["used_bytes"] == size > 0
    assert tfenv("cache", "clean", "--unused")["packages"] == []
    assert tfenv("remove", "one")["unused_cache_bytes"] == 0

    message = cli("remove", "two").stderr
    assert f"holds {format_size(size)} that no environment uses. `tfenv cache clean --unused`" in message
    cleaned = tfenv("cache", "clean", "--unused")
    assert (cleaned["freed_bytes"], len(cleaned["packages"])) == (size, len(packages))


def test_a_hard_link_shows_the_use_of_an_unknown_environment(tfenv, tmp_path):
    linked = write(packages_dir() / f"linked@1.0@{'0' * 20}" / "files" / "large.so", 100)
    write(linked.with_name("module.py"), 10)
    write(packages_dir() / f"unused@1.0@{'0' * 20}" / "files" / "module.py", 1)
    (tmp_path / "large.so").hardlink_to(linked)

    shown = tfenv("cache", "show")
    for sizes in (shown, shown["packages"][0]):
        assert (sizes["shared_bytes"], sizes["used_bytes"]) == (100, 110)
    assert [package["name"] for package in tfenv("cache", "clean", "--unused")["packages"]] == ["unused"]
    assert tfenv("cache", "clean")["freed_bytes"] == 10


class Cleaner(Notes):
    def __init__(self):
        super().__init__()
        self.is_waiting = threading.Event()

    def note(self, text):
        super().note(text)
        self.is_waiting.set()


def test_a_clean_waits_for_a_run_that_is_solving(project, tfenv, monkeypatch):
    index = write(cache_dir() / "repodata" / "0123abcd.json", 10)
    cleaner, cleans = Cleaner(), []
    solve_platform = PlatformSolver.lock

    def start_a_clean_and_solve(solver):
        cleans.append(pool.submit(clean_cache, (), cleaner, only_unused=False, dry_run=False))
        assert cleaner.is_waiting.wait(60)
        locked = solve_platform(solver)
        assert index.exists()
        return locked

    monkeypatch.setattr(PlatformSolver, "lock", start_a_clean_and_solve)
    with ThreadPoolExecutor(1) as pool:
        tfenv("lock")
        cleans[0].result()
    assert cleaner.lines == ["Waiting for another tfenv, which is choosing package versions."]
    assert not index.exists()


@pytest.mark.parametrize("folder", [f"packages-v1/tool@1.0@{'0' * 20}", "builds-v1/python-3.7-linux-64"])
def test_what_an_interrupted_clean_leaves_is_counted_and_removed_later(folder, tfenv, cli, monkeypatch):
    write(cache_dir() / folder / "file", 5000)

    def interrupt(_path):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(scratch, "delete_tree", interrupt)
        patch.setattr(clean, "delete_tree", interrupt)
        with pytest.raises(KeyboardInterrupt):
            clean_cache((), Progress(), only_unused=False, dry_run=False)

    shown = tfenv("cache", "show")
    assert (shown["bytes"], shown["leftover_bytes"], shown["packages"]) == (5000, 5000, [])
    assert "Interrupted commands left 5 kB" in cli("cache").stdout
    assert tfenv("cache", "clean", "--unused")["freed_bytes"] == 5000
    assert tfenv("cache", "show")["bytes"] == 0


def test_a_scratch_folder_goes_with_its_run_and_never_before(tfenv):
    of_killed_run = write(packages_dir() / ".scratch-0123456789abcdef" / "file", 7)
    with scratch_folder(Progress()) as folder:
        assert not of_killed_run.parent.exists()
        in_use = write(folder / "file", 100)
        write(of_killed_run, 7)

        assert tfenv("cache", "show")["leftover_bytes"] == 7
        assert tfenv("cache", "clean")["freed_bytes"] == 7
        assert (in_use.exists(), of_killed_run.exists()) == (True, False)
    assert not folder.exists()


def test_a_leftover_that_cannot_be_deleted_is_named_and_stops_no_clean(cli, monkeypatch):
    stuck = write(packages_dir() / ".discarded-00000000" / "file", 5000).parent
    package = write(packages_dir() / f"tool@1.0@{'0' * 20}" / "file", 7).parent

    def delete_unless_stuck(path):
        if path.name == stuck.name:
            raise PermissionError(errno.EACCES, "Permission denied")
        shutil.rmtree(path)

    monkeypatch.setattr(scratch, "delete_tree", delete_unless_stuck)
    monkeypatch.setattr(clean, "delete_tree", delete_unless_stuck)
    done = cli("cache", "clean", "--json")
    assert (done.returncode, json.loads(done.stdout)["freed_bytes"], package.exists()) == (0, 7, False)
    assert f"{stuck}: Permission denied" in done.stderr


def test_show_with_a_name_does_not_speak_of_the_whole_cache(cli):
    for name in ("numpy", "pandas"):
        write(packages_dir() / f"{name}@1.0@{'0' * 20}" / "files" / "module.py", 1)
    assert "holds 1 matching package in" in cli("cache", "show", "numpy").stdout
    assert cli("cache", "show", "scipy", "jax*").stdout.endswith("matches scipy or jax*.\n")

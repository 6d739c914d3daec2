"""`solve` chooses the right packages. The real uv and rattler run against a toy index."""

import hashlib
import shutil
import subprocess
import threading
from dataclasses import replace
from datetime import date

import pytest
from packaging.version import Version

from tests.fake_registry import DROP, source_bytes
from tests.unit.lock.stack import LATE, Heard, by_name, locked, plan_for, versions
from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.changes import describe_changes
from tfenv.lock.solve import solve
from tfenv.lock.solving.conda_side import CondaSide
from tfenv.lock.storage import for_platform, read_lock, render_lock, write_lock
from tfenv.network.rattler import ChildInterrupted
from tfenv.network.settings import load_network_settings
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.process import children

pytestmark = pytest.mark.usefixtures("registry")

OLD_LINUX, NEW_LINUX = "cp310-cp310-manylinux2014_x86_64", "cp310-cp310-manylinux_2_28_x86_64"


def built_by(backend):
    settings = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "made"\nbackend-path = ["."]\n'
    return {"pyproject.toml": settings, "made.py": backend}


def test_the_stack_keeps_the_versions_of_its_day_and_the_tools_do_not():
    assert versions(locked()) == {
        "tensorflow": "2.8.4",
        "numpy": "1.21.0",
        "gast": "1.0",
        "setuptools": "2.0",
        "certifi": "2.0",
        "pip": "2.0",
    }


def test_a_users_package_gets_the_newest_version_that_the_caps_allow():
    lock = locked("pandas", "gast")
    assert versions(lock).items() >= {"pandas": "2.2.0", "numpy": "1.23.5", "gast": "2.0"}.items()
    assert {"tensorflow==2.8.4", "numpy==1.23.5", "numpy<1.24"} <= set(lock.platforms[0].constraints)


def test_keras_is_pinned_for_later_installs(registry):
    registry.wheel("keras", "2.8.0")
    registry.wheel("tf-keras", "2.8.1", "keras")
    assert {"keras==2.8.0", "tf-keras==2.8.1"} <= set(locked("tf-keras").platforms[0].constraints)


def test_as_of_dates_everything_but_the_tools():
    found = versions(locked("pandas", as_of=date(2020, 1, 1)))
    assert (found["pandas"], found["certifi"], found["pip"]) == ("1.5.0", "1.0", "2.0")


def test_a_mirror_with_no_dates_hashes_or_sizes(registry):
    registry.plain, heard = True, Heard()
    numpy = by_name(locked(progress=heard))["numpy"]
    content = registry.files[numpy.filename]
    assert (numpy.version, numpy.sha256, numpy.size) == (
        "1.23.5",
        hashlib.sha256(content).hexdigest(),
        len(content),
    )
    assert "does not say when" in heard.lines[0]
    with pytest.raises(BadRequest, match="cannot choose the versions of 2021-01-01"):
        locked(as_of=date(2021, 1, 1))


@pytest.mark.parametrize("backend", ["conda", "pip"])
def test_locking_again_keeps_pins_until_they_are_upgraded(registry, backend):
    first = locked("pandas", backend=backend)
    assert render_lock(locked("pandas", backend=backend)) == render_lock(first)
    registry.wheel("pandas", "2.3.0", "numpy", day=LATE)
    registry.wheel("certifi", "3.0", day=LATE)
    registry.conda("python", "3.10.2")
    assert locked("pandas", backend=backend, previous=first) == first
    one = locked("pandas", backend=backend, previous=first, upgrade=["Pandas"])
    assert describe_changes(first, one) == ["~ pandas 2.2.0 -> 2.3.0"]
    every = describe_changes(first, locked("pandas", backend=backend, previous=first, upgrade=True))
    assert "~ certifi 2.0 -> 3.0" in every
    assert ("~ python 3.10.1 -> 3.10.2" in every) == (backend == "conda")


def test_an_upgraded_dependency_may_move_the_pins_in_its_way(registry):
    registry.wheel("gast", "3.0", "numpy>=1.22", day=LATE)
    first = locked()
    moved = describe_changes(first, locked(previous=first, upgrade=["gast"]))
    assert moved == ["~ gast 1.0 -> 3.0", "~ numpy 1.21.0 -> 1.23.5"]


def test_an_added_package_gets_its_newest_version_and_moves_only_what_it_must():
    first = locked()
    assert describe_changes(first, locked("pandas", previous=first)) == [
        "~ numpy 1.21.0 -> 1.23.5",
        "+ pandas 2.2.0",
    ]


@pytest.mark.parametrize("kind", ["conda", "wheel"])
def test_a_distribution_that_conda_brings_is_locked_once_at_the_resolvers_version(registry, kind):
    if kind == "conda":
        registry.conda("setuptools", "2.0", "python", subdir="noarch")
    packages = locked(backend="conda").platforms[0].packages
    shared = {(one.name, one.kind, one.version) for one in packages if one.name in ("pip", "setuptools")}
    assert shared == {("pip", "conda", "1.5"), ("setuptools", kind, "2.0")}


def test_conda_packages_are_chosen_for_the_targets_glibc(registry):
    registry.conda("python", "3.10.9", "__glibc >=2.28")
    assert versions(locked(backend="conda"))["python"] == "3.10.1"
    assert versions(locked(backend="conda", min_os="2.28"))["python"] == "3.10.9"


def test_a_missing_python_is_a_warning_for_pip_and_a_refusal_for_conda():
    heard = Heard()
    assert not locked(conda_specs=("python 3.99.*",), progress=heard).platforms[0].conda_packages
    assert "will need Python 3.10 to be installed" in heard.lines[0]
    with pytest.raises(BadRequest, match=r"does not have these packages for linux-64: python 3\.99"):
        locked(backend="conda", conda_specs=("python 3.99.*",))


def test_markers_and_wheels_are_judged_for_each_target(registry):
    tags = {
        "linux-64": OLD_LINUX,
        "win-64": "cp310-cp310-win_amd64",
        "osx-arm64": "cp310-cp310-macosx_11_0_arm64",
    }
    for tag in (*tags.values(), NEW_LINUX, "py3-none-any", "cp310-cp310-macosx_14_0_arm64"):
        registry.wheel("tool", "1.0", "colorama; os_name == 'nt'", tag=tag, python=">=3.10.1")
    registry.wheel("colorama", "1.0")
    plans = [plan_for("tool", platform=name, min_os="12.0" if "osx" in name else "2.17") for name in tags]
    lock = solve(Request(), plans, Progress())
    for platform, tag in tags.items():
        files = {package.name: package.filename for package in for_platform(lock, platform).packages}
        assert files["tool"] == f"tool-1.0-{tag}.whl"
        assert ("colorama" in files) == (platform == "win-64")


@pytest.mark.parametrize(("min_os", "version"), [("2.17", "1.0"), ("2.27", "1.0"), ("2.28", "2.0")])
@pytest.mark.parametrize("has_source", [True, False])
def test_an_older_wheel_beats_a_release_that_would_need_a_compiler(registry, min_os, version, has_source):
    registry.wheel("fast", "1.0", tag=OLD_LINUX)
    registry.wheel("fast", "2.0", tag=NEW_LINUX)
    if has_source:
        registry.source("fast", "2.0")
    fast = by_name(locked("fast", min_os=min_os))["fast"]
    assert (fast.kind, fast.version) == ("wheel", version)


def test_a_release_that_has_no_wheel_at_all_is_locked_as_source(registry):
    registry.wheel("plain", "0.1")
    registry.source("plain", "2.0")
    assert by_name(locked("plain"))["plain"].filename == "plain-2.0.tar.gz"


def test_a_failed_build_names_what_is_missing_unless_a_wheel_will_do(registry):
    registry.source(
        "native", "2.0", built_by("raise SystemExit(\"error: command 'gcc' failed: No such file\")")
    )
    with pytest.raises(TfenvError, match=r"Cannot build native==2\.0 from source: it needs a C compiler"):
        locked("native")
    registry.wheel("native", "1.0")
    assert versions(locked("native"))["native"] == "1.0"


def test_a_source_package_of_the_day_that_will_not_build_gives_way_to_the_next_wheel(registry):
    registry.source("gast", "1.5", built_by("raise SystemExit('Python is too new')"))
    registry.wheel("gast", "1.6", day=LATE)
    assert versions(locked())["gast"] == "1.6"


def test_a_known_source_package_is_locked_without_running_it(registry):
    registry.source("absl-py", "0.7.1", built_by("raise SystemExit('Python is too new')"))
    registry.wheel("six", "1.0")
    assert versions(locked("absl-py")).items() >= {"absl-py": "0.7.1", "six": "1.0"}.items()


def test_a_package_that_asks_for_a_twin_of_tensorflow_gets_ours(registry):
    registry.wheel("tensorflow-gpu", "2.8.4")
    registry.wheel("tensorflow-gpu", "2.9.0")
    registry.wheel("models", "1.0", "tensorflow-gpu")
    registry.wheel("models", "2.0", "tensorflow-gpu>=2.9")
    found = versions(locked("models"))
    assert found["models"] == "1.0"
    assert "tensorflow-gpu" not in found


@pytest.mark.parametrize(
    ("packages", "message", "advice"),
    [
        (["pandas>=3"], "pandas>=3 does not fit TensorFlow 2.8.4 on Python 3.10", "pandas 2.2.0"),
        (["numpy==2.0.0"], "numpy==2.0.0 does not fit", "numpy 1.23.5"),
        (["pandas==2.2.0", "numpy<1.22"], "together with numpy<1.22", "pandas 1.5.0"),
        (["pandas>=4"], "pandas>=4 does not fit", "pandas 2.2.0"),
        (["pandsa"], "no package named pandsa", "spelling"),
        (["--index-url=http://127.0.0.1:9"], "is not a package", "one package"),
        (["pandas\n--no-index"], "is not a package", "one package"),
        (["pandas >>> 3"], "Cannot read one of the packages", "a name and a version"),
    ],
)
def test_a_conflict_is_explained(registry, packages, message, advice):
    registry.wheel("pandas", "4.0", python=">=3.12")
    with pytest.raises(BadRequest) as refusal:
        locked(*packages)
    assert message in str(refusal.value)
    assert advice in refusal.value.hint
    assert ".99" not in refusal.value.context


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("backend", ["conda", "pip"])
def test_git_is_locked_by_commit_and_an_archive_by_hash(registry, tmp_path, backend):
    def commit():
        git = ["git", "-C", tmp_path / "repo", "-c", "user.name=t", "-c", "user.email=t@packages.example"]
        for words in (["init", "-b", "main"], ["add", "."], ["commit", "--allow-empty", "-m", "step"]):
            subprocess.run([*git, *words], check=True, capture_output=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    project = '[project]\nname = "{}"\nversion = "0.1"\ndependencies = []\n'
    (tmp_path / "repo/inner").mkdir(parents=True)
    (tmp_path / "repo/inner/pyproject.toml").write_text(project.format("lab"))
    registry.files["main.tar.gz"] = source_bytes("kit", "0.1", {"pyproject.toml": project.format("kit")})
    lines = (
        f"lab @ git+{tmp_path.as_uri()}/repo@main#subdirectory=inner",
        f"kit @ {registry.url}/files/main.tar.gz",
    )
    head, first = commit(), locked(*lines, backend=backend)
    assert (by_name(first)["lab"].commit, by_name(first)["lab"].subdirectory) == (head, "inner")
    assert by_name(first)["kit"].sha256 == hashlib.sha256(registry.files["main.tar.gz"]).hexdigest()
    write_lock(first, tmp_path / "lock")
    assert read_lock(tmp_path / "lock") == first
    newer = commit()
    assert locked(*lines, backend=backend, previous=first) == first
    assert by_name(locked(*lines, backend=backend, previous=first, upgrade=["lab"]))["lab"].commit == newer


def test_another_release_does_not_inherit_pins_from_after_its_day():
    first = locked(era=None)
    newer = replace(
        first.platforms[0], target=replace(first.platforms[0].target, tensorflow=Version("2.18.0"))
    )
    assert versions(first)["gast"] == "2.0"
    assert versions(locked(previous=replace(first, platforms=(newer,))))["gast"] == "1.0"


@pytest.mark.parametrize("fault", [429, 503, DROP])
def test_passing_faults_are_retried_while_solving(registry, monkeypatch, fault):
    monkeypatch.delenv("UV_HTTP_RETRIES")
    registry.faults = [fault] * 4  # the first requests of both solvers
    assert versions(locked(backend="conda")).keys() >= {"python", "tensorflow"}
    assert not registry.faults


@pytest.mark.parametrize("changes", [{}, {"backend": "conda", "requirements": ()}], ids=["index", "channel"])
def test_a_listing_that_breaks_half_way_is_fetched_again(registry, monkeypatch, changes):
    monkeypatch.delenv("UV_HTTP_RETRIES")
    registry.cuts = 1
    assert "pip" in versions(locked(**changes))
    assert not registry.cuts


def test_a_server_that_stays_down_is_named(registry):
    registry.faults = [503] * 100
    with pytest.raises(TfenvError, match="package index: the server is busy or down") as failure:
        locked()
    assert failure.value.exit_code == 1


@pytest.mark.parametrize(("backend", "imports"), [("conda", 1), ("pip", 0)])
def test_a_conda_solve_imports_the_writer_on_another_thread(monkeypatch, backend, imports):
    threads = []

    def record_thread():
        threads.append(threading.current_thread())

    monkeypatch.setattr("tfenv.lock.formats.conda_import._import_writer", record_thread)
    locked(backend=backend)
    assert len(threads) == imports
    assert threading.current_thread() not in threads


def test_a_newer_tensorflow_lowers_no_package_and_an_older_one_may(registry):
    registry.wheel("tensorflow", "2.7.0", "numpy")
    registry.wheel("tensorflow", "2.9.0", "numpy")
    registry.wheel("tool", "1.0", "gast")

    def lock_with(tensorflow):
        target = replace(plan_for().target, tensorflow=Version(tensorflow))
        return locked("tool", target=target, requirements=(f"tensorflow=={tensorflow}",))

    assert versions(locked("tool"))["gast"] == "1.0"  # as in the time of TensorFlow 2.8
    assert versions(lock_with("2.7.0"))["gast"] == "2.0"  # that TensorFlow does not need it
    assert versions(locked("tool", previous=lock_with("2.7.0")))["gast"] == "2.0"
    assert versions(locked("tool", previous=lock_with("2.9.0")))["gast"] == "1.0"


def test_ctrl_c_is_not_reported_as_a_failure_of_conda(monkeypatch):
    def press_ctrl_c_and_wait(child, *arguments):
        children.interrupt_children()
        return communicate(child, *arguments)

    communicate, heard = subprocess.Popen.communicate, Heard()
    conda_side = CondaSide([], [], load_network_settings(), heard, is_team_lock=False)
    monkeypatch.setattr(subprocess.Popen, "communicate", press_ctrl_c_and_wait)
    with pytest.raises(ChildInterrupted):
        conda_side.solve(plan_for(conda_specs=("python 3.10.*",)))
    assert heard.lines == []

"""These tests cover the online check of an imported project's pins, with no network."""

import pytest
from packaging.version import Version

from tfenv.importer.available_wheels import repin_to_available_wheel
from tfenv.importer.conflicts import relax_conflicting_pins
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution
from tfenv.target import Target

TARGET = Target(Version("2.8.4"), "tensorflow", Version("3.10"), "cpu", "conda", "linux-64")
FILES = [
    "lab-0.9.tar.gz",
    "lab-1.0.tar.gz",
    "lab-1.0-cp37-cp37m-manylinux1_x86_64.whl",
    "lab-1.1-cp310-cp310-win_amd64.whl",
    "lab-1.2.3-cp310-cp310-manylinux2014_x86_64.whl",
    "lab-2.0-cp310-cp310-manylinux2014_x86_64.whl",
    "lab-1.0.win32.exe",
]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        pytest.param("lab==2.0", "lab==2.0", id="has-a-wheel"),
        pytest.param("lab==0.9", "lab==0.9", id="only-ever-source"),
        pytest.param("lab==1.0", "lab==1.2.3", id="wheels-for-another-python"),
        pytest.param("lab==1.2", "lab==1.2.3", id="a-version-that-only-conda-had"),
        pytest.param("lab==3", "lab==2.0", id="newer-than-any"),
    ],
)
def test_a_pin_moves_to_the_nearest_version_with_a_wheel(line, expected):
    package = repin_to_available_wheel(parse_pip_requirement(line), FILES, [TARGET])
    assert (package.line, bool(package.reasons)) == (expected, line != expected)


def test_a_package_for_another_system_is_dropped_but_a_silent_index_changes_nothing():
    package = parse_pip_requirement("lab==1.1")
    assert repin_to_available_wheel(package, [FILES[3]], [TARGET]).dropped
    assert repin_to_available_wheel(package, [], [TARGET]) == package


def relax(lines, *conflicts):
    """Return the lines that are left once their pins are relaxed against a fake resolver.

    Each conflict is a set of lines that cannot hold together, and the resolver's answer to them.
    """

    def try_resolving(packages):
        requested = {package.line for package in packages if not package.dropped}
        for conflicting_lines, failure in conflicts:
            if conflicting_lines <= requested:
                return failure
        return None

    packages = relax_conflicting_pins([parse_pip_requirement(line) for line in lines], try_resolving)
    return [package.line for package in packages if not package.dropped]


def test_of_two_pins_that_clash_only_one_gives_way():
    clash = NoSolution(TARGET, "Because a==1 depends on b>=2 and you require a==1 and b==1, it fails.")
    assert relax(["a==1", "b==1", "ab==1"], ({"a==1", "b==1"}, clash)) == ["a==1", "b", "ab==1"]


def test_numpy_is_relaxed_one_break_at_a_time():
    clash = NoSolution(TARGET, "Because tensorflow==2.8.4 depends on another numpy, it fails.")
    assert relax(["numpy==1.16"], ({"numpy==1.16"}, clash)) == ["numpy<1.24"]
    assert relax(["numpy==1.16"], ({"numpy==1.16"}, clash), ({"numpy<1.24"}, clash)) == ["numpy<2"]


def test_a_missing_package_goes_and_one_that_does_not_build_is_unpinned():
    missing = NoSolution(TARGET, "Because gone was not found in the package\nregistry, it fails.")
    unbuildable = BuildFailed("old==1", "")
    assert relax(["gone==1", "old==1"], ({"gone==1"}, missing), ({"old==1"}, unbuildable)) == ["old"]


def test_a_conflict_that_no_pin_causes_is_left_for_the_solver_to_explain():
    assert relax(["a", "b==1"], ({"a"}, NoSolution(TARGET, "All versions of a fail."))) == ["a", "b==1"]


def test_an_open_line_that_does_not_build_goes_unless_another_line_is_the_cause():
    unbuildable = BuildFailed("old==1", "")
    assert relax(["old", "b"], ({"old"}, unbuildable)) == ["b"]
    assert relax(["old", "b"], ({"old", "b"}, unbuildable)) == ["old", "b"]

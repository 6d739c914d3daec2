import pytest
from packaging.version import Version

from tfenv.importer.check_pins import fitted_to_files, without_conflicts
from tfenv.importer.spellings import from_pip
from tfenv.lock.resolver import BuildFailed, NoSolution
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
    ("line", "fitted"),
    [
        pytest.param("lab==2.0", "lab==2.0", id="has-a-wheel"),
        pytest.param("lab==0.9", "lab==0.9", id="only-ever-source"),
        pytest.param("lab==1.0", "lab==1.2.3", id="wheels-for-another-python"),
        pytest.param("lab==1.2", "lab==1.2.3", id="a-version-that-only-conda-had"),
        pytest.param("lab==3", "lab==2.0", id="newer-than-any"),
    ],
)
def test_a_pin_moves_to_the_nearest_version_with_a_wheel(line, fitted):
    entry = fitted_to_files(from_pip(line), FILES, [TARGET])
    assert (entry.line, bool(entry.reasons)) == (fitted, line != fitted)


def test_a_package_for_another_system_is_dropped_but_a_silent_index_changes_nothing():
    entry = from_pip("lab==1.1")
    assert fitted_to_files(entry, [FILES[3]], [TARGET]).dropped
    assert fitted_to_files(entry, [], [TARGET]) == entry


def settle(lines, *faults):
    """Each fault is the lines that cannot hold together, and the resolver's answer to them."""

    def attempt(entries):
        asked = {entry.line for entry in entries if not entry.dropped}
        return next((failure for together, failure in faults if together <= asked), None)

    return [
        entry.line for entry in without_conflicts(list(map(from_pip, lines)), attempt) if not entry.dropped
    ]


def test_of_two_pins_that_clash_only_one_gives_way():
    clash = NoSolution(TARGET, "Because a==1 depends on b>=2 and you require a==1 and b==1, it fails.")
    assert settle(["a==1", "b==1", "ab==1"], ({"a==1", "b==1"}, clash)) == ["a==1", "b", "ab==1"]


def test_numpy_is_relaxed_one_break_at_a_time():
    clash = NoSolution(TARGET, "Because tensorflow==2.8.4 depends on another numpy, it fails.")
    assert settle(["numpy==1.16"], ({"numpy==1.16"}, clash)) == ["numpy<1.24"]
    assert settle(["numpy==1.16"], ({"numpy==1.16"}, clash), ({"numpy<1.24"}, clash)) == ["numpy<2"]


def test_a_missing_package_goes_and_one_that_does_not_build_is_unpinned():
    missing = NoSolution(TARGET, "Because gone was not found in the package\nregistry, it fails.")
    assert settle(["gone==1", "old==1"], ({"gone==1"}, missing), ({"old==1"}, BuildFailed("old==1", ""))) == [
        "old"
    ]


def test_a_conflict_that_no_pin_causes_is_left_for_the_solver_to_explain():
    assert settle(["a", "b==1"], ({"a"}, NoSolution(TARGET, "All versions of a fail."))) == ["a", "b==1"]

"""A fix that fails leaves another tool's environment as it was, and names the true cause."""

import os
import venv
from pathlib import Path

import pytest

from tests.tiny_packages import Notes, output_of, site, wheel_bytes
from tfenv.cache.tree import walk_files
from tfenv.diagnose.installation import inspect_interpreter
from tfenv.errors import TfenvError
from tfenv.network.uv import run_uv
from tfenv.platforms import interpreter_in
from tfenv.repair import apply, backup, uv_pip
from tfenv.repair.model import Fix, PackageChange
from tfenv.util.process import ChildResult

FIX = Fix(
    (
        PackageChange("added", None, "1.0"),
        PackageChange("numpy", "2.0", "1.0"),
        PackageChange("protobuf", "2.0", None),
    )
)


@pytest.fixture
def theirs(tmp_path, monkeypatch):
    """A virtual environment with NumPy 2.0 and protobuf. uv finds its wheels in a local folder."""
    wheels, prefix = tmp_path / "wheels", tmp_path / "venv"
    wheels.mkdir()
    for name, version in [("numpy", "1.0"), ("numpy", "2.0"), ("protobuf", "2.0"), ("added", "1.0")]:
        files = {f"{name}/v{version[0]}/core.py": ""}
        names = [*files, f"{name}/__init__.py"]
        names += [f"{name}-{version}.dist-info/{file}" for file in ("METADATA", "WHEEL", "RECORD")]
        files[names[-1]] = "".join(f"{file},,\n" for file in names)
        (wheels / f"{name}-{version}-py3-none-any.whl").write_bytes(wheel_bytes(name, files, version))

    def run_with_local_wheels(args, **options):
        return run_uv(args, variables={"UV_FIND_LINKS": str(wheels), "UV_OFFLINE": "1"}, **options)

    venv.create(prefix, symlinks=os.name != "nt")
    python = interpreter_in(prefix)
    done = run_with_local_wheels(["pip", "install", "--python", python, "numpy==2.0", "protobuf==2.0"])
    assert done.returncode == 0, done.stderr
    monkeypatch.setattr(uv_pip, "run_uv", run_with_local_wheels)
    return inspect_interpreter(python, timeout=60)


@pytest.fixture
def last_step_fails(monkeypatch):
    """The disk fills up after uv has changed NumPy and removed protobuf."""
    real = apply.run_uv_pip

    def run(installation, subcommand, *args, **options):
        result = real(installation, subcommand, *args, **options)
        return failure("No space left on device (os error 28)") if subcommand == "uninstall" else result

    monkeypatch.setattr(apply, "run_uv_pip", run)


def failure(message):
    return ChildResult(returncode=2, stdout="", stderr=f"error: {message}")


def state_of(prefix):
    files = {name: (prefix / name).read_bytes() for name in walk_files(prefix) if (prefix / name).is_file()}
    return files, sorted(site(prefix).rglob("*"))


def test_a_fix_that_works_leaves_no_backup(theirs):
    apply.apply_fix(theirs, FIX, Notes(), offline=False)

    assert output_of(theirs.prefix, "import added, numpy.v1.core; print('fixed')") == "fixed"
    assert not list(theirs.prefix.glob(".tfenv*"))


def test_a_fix_that_fails_half_way_is_undone(theirs, last_step_fails):
    (site(theirs.prefix) / "protobuf" / "__init__.py").unlink()
    (site(theirs.prefix) / "protobuf" / "__init__.py").write_text("PATCHED = True\n")
    before = state_of(theirs.prefix)

    with pytest.raises(TfenvError) as error:
        apply.apply_fix(theirs, FIX, Notes(), offline=False)

    assert "disk is full" in error.value.hint
    assert state_of(theirs.prefix) == before


def test_if_it_cannot_be_undone_the_way_back_is_shown(theirs, last_step_fails, monkeypatch):
    def refuse(_path):
        raise PermissionError("The file is in use")

    monkeypatch.setattr(backup, "delete_tree", refuse)
    notes = Notes()
    with pytest.raises(TfenvError):
        apply.apply_fix(theirs, FIX, notes, offline=False)

    (saved,) = theirs.prefix.glob(".tfenv-backup-*")
    assert list(saved.rglob("protobuf/__init__.py"))
    assert str(saved) in notes.lines[-1]
    assert "pip install numpy==2.0 protobuf==2.0" in notes.lines[-1].replace('"', "")


def test_a_folder_of_another_account_stops_the_fix_before_it_starts(theirs, monkeypatch):
    closed = site(theirs.prefix) / "numpy"
    monkeypatch.setattr(os, "access", lambda path, _mode: not Path(path).is_relative_to(closed))
    before = state_of(theirs.prefix)

    with pytest.raises(TfenvError) as error:
        apply.apply_fix(theirs, FIX, Notes(), offline=False)

    opening, _, folder = str(error.value).partition(" write to ")
    assert opening == "You cannot"
    assert os.path.normcase(folder) == os.path.normcase(closed)  # Windows gives `lib` for `Lib`
    assert state_of(theirs.prefix) == before


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("failed to remove file `numpy/core.py`: Permission denied (os error 13)", "Run this as its owner"),
        ("failed to remove `a.pyd`: Access is denied. (os error 5)", "Close the programs"),
        ("Failed to download `numpy==1.0`: error sending request", "Check the network"),
        ("Failed to download `numpy==1.0`: Network connectivity is disabled", "`--offline`"),
        ("Failed to build `h5py==2.10`: fatal error: hdf5.h: No such file", "holds hdf5.h"),
        ("The wheel is invalid", "that uv names above"),
    ],
)
def test_the_hint_names_the_cause(message, advice):
    with pytest.raises(TfenvError) as error:
        uv_pip.raise_if_failed(failure(message))
    assert advice in error.value.hint

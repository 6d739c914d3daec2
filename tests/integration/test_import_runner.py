"""The program that imports the user's packages, on tiny modules that raise, crash and hang."""

import ast
import os
import sys
from pathlib import Path

import pytest

from tfenv import standalone
from tfenv.probe.imports import ImportRunner, ModuleToImport

RECORD_PROCESS = "import os\nwith open(os.environ['PIDS'], 'a') as file: print(os.getpid(), file=file)\n"
SEGFAULT = "import ctypes\nctypes.string_at(0)\n"


@pytest.fixture
def run(tmp_path):
    """Write these files into a folder on the path, and import these modules."""

    def import_modules(files, *modules, timeout=60, own_folders=()):
        for name, text in files.items():
            path = tmp_path / "site" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        variables = {**os.environ, "PYTHONPATH": str(tmp_path / "site"), "PIDS": str(tmp_path / "pids")}
        runner = ImportRunner(Path(sys.executable), variables, timeout, own_folders)
        return runner.run([ModuleToImport(one) if isinstance(one, str) else one for one in modules])

    return import_modules


def statuses(results):
    return {module: result.status for module, result in results.items()}


def test_one_process_imports_all_that_work_or_are_absent(run, tmp_path):
    results = run({"a.py": RECORD_PROCESS, "c.py": RECORD_PROCESS}, "a", "a.part", "b", "c")
    assert statuses(results) == {"a": "passed", "a.part": "missing", "b": "missing", "c": "passed"}
    assert len(set((tmp_path / "pids").read_text().split())) == 1


@pytest.mark.parametrize(("code", "status"), [
    pytest.param("raise ValueError('no')", "failed", id="raises"),
    pytest.param("import absent_helper", "failed", id="needs-another"),
    pytest.param("import sys; sys.exit(0)", "failed", id="exits"),
    pytest.param("input()", "failed", id="asks"),
    pytest.param("print 'old'", "failed", id="python-2"),
    pytest.param("import os; os._exit(0)", "crashed", id="vanishes"),
    pytest.param("import os; os.abort()", "crashed", id="aborts"),
])  # fmt: skip
def test_a_failure_loses_no_other_result(run, code, status):
    results = run({"a.py": "", "b.py": code, "c.py": ""}, "a", "b", "c")
    assert statuses(results) == {"a": "passed", "b": status, "c": "passed"}


@pytest.mark.skipif(sys.platform == "win32", reason="ctypes turns the fault into an exception there")
def test_a_segfault_gives_its_signal_and_its_frame(run):
    result = run({"a.py": SEGFAULT}, "a")["a"]
    assert (result.status, result.exit_code) == ("crashed", -11)
    assert 'a.py", line 2' in result.output


def test_a_hang_is_ended(run):
    assert statuses(run({"a.py": "import time; time.sleep(600)"}, "a", timeout=1)) == {"a": "hung"}


def test_an_earlier_import_is_not_blamed_on_a_later_one(run):
    files = {
        "a.py": "import sys; sys.spoiled = True",
        "b.py": "import sys; assert not hasattr(sys, 'spoiled')",
    }
    assert statuses(run(files, "a", "b")) == {"a": "passed", "b": "passed"}


def test_a_broken_package_is_imported_once_for_all_its_modules(run, tmp_path):
    results = run({"a/__init__.py": RECORD_PROCESS + "raise ValueError('no')"}, "a.one", "a.two")
    assert [result.facts.module for result in results.values()] == ["a", "a"]
    assert results["a.two"].facts.errors == ("ValueError: no",)
    assert len((tmp_path / "pids").read_text().split()) == 1


def test_a_lazy_name_is_looked_up(run):
    result = run({"a.py": "import os"}, ModuleToImport("a", ("os.path", "Model")))["a"]
    assert (result.status, result.facts.name) == ("failed", "Model")


def test_an_import_sees_no_arguments_and_an_empty_folder(run):
    code = "import argparse, os; argparse.ArgumentParser().parse_args(); assert not os.listdir('.')"
    assert statuses(run({"a.py": code}, "a")) == {"a": "passed"}


def test_the_users_own_code_never_runs(run, tmp_path):
    files = {"mine/__init__.py": RECORD_PROCESS, "plugin.py": "import mine", "other.py": ""}
    results = run(files, "mine", "other", "plugin", own_folders=[tmp_path / "site" / "mine"])
    assert statuses(results) == {"mine": "skipped", "other": "passed", "plugin": "skipped"}
    assert not (tmp_path / "pids").exists()


def test_the_program_is_valid_on_the_oldest_python():
    assert ast.parse((standalone.FOLDER / "import_modules.py").read_bytes(), feature_version=(3, 6)).body

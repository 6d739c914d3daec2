"""`verify`, `add` and `upgrade` import tiny packages for real. Only the training is made up."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.made_up_runs import NO_CARD, raised, run_on
from tests.unit.workflows.toys import (
    FLAGS,
    LOCK,
    PYTHON,
    TENSORFLOW,
    contents,
    publish_conda_python,
    write_local_package,
    write_project,
)
from tfenv.platforms import current_platform
from tfenv.store import Environment, ProjectCode, ProjectImport
from tfenv.workflows.steps.project_code import set_project_code

BROKEN = "raise AttributeError('no such name')"
NO_LIBGL = "raise ImportError('libGL.so.1: cannot open shared object file: No such file or directory')"


@pytest.fixture(autouse=True)
def training(monkeypatch):
    """The probe reports the runs in this list, which a test may change."""
    runs = [run_on("CPU")]
    monkeypatch.setattr("tfenv.diagnose.verify.probe_setup.run_probe", lambda *_, **__: tuple(runs))
    host = replace(NO_CARD, platform=current_platform())
    for workflow in ("create", "verify"):
        monkeypatch.setattr(f"tfenv.workflows.{workflow}.detect_host", lambda *_, **__: host)
    return runs


@pytest.fixture
def publish(registry):
    def publish_module(name, version, code, *requires, module=None):
        registry.wheel(name, version, *requires, modules={f"{module or name}/__init__.py": code})

    return publish_module


@pytest.fixture
def verify(cli):
    def run(*words):
        done = cli("verify", *words, "--json")
        report = json.loads(done.stdout)
        assert done.returncode == (report["verdict"] == "failed")
        return report

    return run


def statuses(report):
    return {one["module"]: one["status"] for one in report["imports"]}


def finding_about(report, word):
    (finding,) = [one for one in report["findings"] if word in one["summary"]]
    return finding


def test_each_broken_package_gets_its_own_cause_and_fix(publish, create, verify, training):
    publish("keras", "2.11.0", BROKEN)
    publish("converter", "1.0", "import schema", "schema")
    publish("schema", "3.0", "raise TypeError('too new')")
    publish("crasher", "1.0", "import os; os.abort()")
    publish("opencv-python", "4.5", NO_LIBGL, module="cv2")
    publish("mouse", "1.0", "raise KeyError('DISPLAY')")
    publish("transformers", "5.0", "")
    publish("careless", "1.0", "import yaml")
    names = "keras==2.11.0 converter crasher opencv-python mouse transformers==5.0 careless"
    create(*FLAGS, "--name", "toy", *(f"--with={name}" for name in names.split()))

    report = verify("toy", "--report", "report.md")

    assert (report["verdict"], report["stages"][-1]["name"]) == ("failed", "packages")
    outdated = finding_about(report, "keras 2.11.0")
    assert (outdated["id"], outdated["evidence"]) == ("import-failed", "AttributeError: no such name")
    assert "tfenv add -n toy" in outdated["fix"]
    assert "keras>=3" in outdated["fix"]
    indirect = finding_about(report, "converter")
    assert "The error is in schema 3.0" in indirect["evidence"]
    assert "schema<3.0" in indirect["fix"]
    assert statuses(report)["crasher"] == "crashed"
    library = finding_about(report, "libGL.so.1")
    assert (library["id"], library["severity"]) == ("system-library-missing", "error")
    assert "opencv-python-headless==4.5" in library["fix"]
    assert "`tfenv add -n toy pyyaml`" in finding_about(report, "careless")["fix"]
    assert [finding_about(report, name)["severity"] for name in ("mouse", "transformers")] == ["warning"] * 2
    assert "| packages | failed |" in Path("report.md").read_text()

    # A cluster's nodes may have the library that this machine lacks.
    on_cluster = verify("toy", "--via", "env")
    severities = [finding_about(on_cluster, name)["severity"] for name in ("libGL", "converter")]
    assert severities == ["warning", "error"]

    training[0] = run_on("CPU", raised("import", "ImportError: TensorFlow is broken"))
    assert verify("toy")["imports"] == []


def test_the_fix_for_a_version_with_a_local_part_is_a_valid_limit(publish, create, verify):
    publish("engine", "2.1+cpu", BROKEN)
    create(*FLAGS, "--name", "toy", "--with=engine")
    fix = finding_about(verify("toy"), "engine")["fix"]
    assert ("engine<2.1" in fix, "+cpu" in fix) == (True, False)


def test_a_module_of_another_tensorflow_names_that_release(create, verify, tmp_path):
    environment = Environment(create(*FLAGS, "--name", "toy").prefix)
    imported = ProjectImport("tensorflow.contrib.slim", "model.py line 3", is_required=True)
    set_project_code(environment, ProjectCode(str(tmp_path), (), (imported,)))
    finding = finding_about(verify("toy"), "has no tensorflow.contrib.")
    assert (finding["severity"], finding["fix"].endswith("--tf 1.15`.")) == ("error", True)


def test_only_what_this_environment_asks_for_is_imported(publish, registry, create, verify):
    for name in ("elsewhere", "sphinx", "helper"):
        publish(name, "1.0", BROKEN)
    publish(
        "tool", "1.0", "import os; assert os.environ['CUDA_VISIBLE_DEVICES'] == '-1'", "helper", "elsewhere"
    )
    registry.wheel("google-toy", "1.0", modules={"google/toy/__init__.py": "", "tests/__init__.py": BROKEN})
    registry.wheel("nothing", "1.0")
    write_local_package("lab", "lab")
    Path("lab/src/lab.py").write_text(BROKEN)
    more = 'editable = ["lab"]\n[groups]\ndev = ["tqdm"]\ndocs = ["sphinx"]\n'
    write_project("tool", "google-toy", "nothing", "elsewhere; python_version < '3'", more=more)
    made = create()

    report = verify()
    assert report["verdict"] == "cpu-trained"
    assert statuses(report) == {"google.toy": "passed", "tool": "passed", "tqdm": "passed"}

    shutil.rmtree(made.folder_of("tqdm"))
    assert "`tfenv repair study`" in finding_about(verify(), "tqdm")["fix"]


def test_with_nothing_asked_for_no_child_starts(create, verify, monkeypatch):
    create(*FLAGS, "--name", "toy")
    monkeypatch.setattr("tfenv.probe.imports.start_jobs", lambda *_, **__: pytest.fail("a child started"))
    report = verify("toy")
    assert (report["verdict"], report["imports"]) == ("cpu-trained", [])
    assert "packages" not in [stage["name"] for stage in report["stages"]]


def test_the_projects_code_decides_what_counts(publish, create, verify, tmp_path):
    publish("junk", "1.0", BROKEN)
    environment = Environment(create(*FLAGS, "--name", "toy", "--with=junk", "--with=pandas").prefix)

    def verify_code(*imports):
        code = ProjectCode(str(tmp_path), (), tuple(ProjectImport(*one) for one in imports))
        set_project_code(Environment(environment.prefix), code)
        return verify("toy")

    optional = [("yaml", "plot.py line 2", False), ("unheard_of", "plot.py line 3", False)]
    report = verify_code(("pandas", "model.py line 1", True), *optional)
    assert (report["verdict"], report["stages"][-1]["status"]) == ("cpu-trained", "warning")
    assert "its code does not import it" in finding_about(report, "junk")["evidence"]
    assert finding_about(report, "unheard_of, yaml")["severity"] == "warning"

    assert verify_code(("pandas.__name__", "a.py line 1", True, True))["verdict"] == "cpu-trained"
    assert verify_code(("pandas.Panel", "a.py line 1", True, True))["verdict"] == "failed"

    typed = ProjectCode(str(tmp_path), (), (ProjectImport("pandas", "model.py line 1", True),), ("junk",))
    set_project_code(Environment(environment.prefix), typed)
    assert verify("toy")["verdict"] == "failed"

    required = [
        ("junk.part", "a.py line 4", True),
        ("pandas.old", "b.py line 5", True),
        ("cv2", "c.py line 6", True),
    ]
    report = verify_code(*required)
    assert report["verdict"] == "failed"
    assert "a.py line 4" in finding_about(report, "junk")["evidence"]
    assert "b.py line 5" in finding_about(report, "pandas 2.2.0 has no pandas.old")["evidence"]
    assert "`tfenv add -n toy opencv-python`" in finding_about(report, "cv2")["fix"]


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in Python is a script for Linux")
def test_a_conda_package_is_imported_through_the_one_that_it_requires(registry, create, verify):
    publish_conda_python(registry, current_platform())
    module = f"lib/python{PYTHON}/site-packages/cv2/__init__.py"
    registry.conda("opencv", "4.5", "py-opencv", subdir=current_platform(), files={"share/opencv": ""})
    registry.conda("py-opencv", "4.5", subdir=current_platform(), files={module: BROKEN})
    flags = ("--tf", TENSORFLOW, "--python", PYTHON, "--device", "cpu", "--backend", "conda")
    create(*flags, "--name", "toy", "--with-conda", "opencv")
    assert statuses(verify("toy")) == {"cv2": "failed"}


def test_a_change_that_breaks_an_import_is_undone(locked_project, publish, create, cli):
    made = create()
    publish("addon", "1.0", BROKEN)
    publish("pandas", "3.0", BROKEN)
    before = contents(locked_project, LOCK, made.lockfile)

    for words in (["add", "addon"], ["upgrade"]):
        done = cli(*words)
        assert (done.returncode, "no such name" in done.stderr, "--no-verify" in done.stderr) == (
            1,
            True,
            True,
        )
        assert contents(locked_project, LOCK, made.lockfile) == before
    assert (made.version_of("addon"), made.version_of("pandas")) == (None, "2.2.0")


def test_an_import_that_was_broken_before_stops_no_other_change(locked_project, publish, create, cli):
    made = create()
    publish("plugin", "1.0", BROKEN, "tqdm")
    assert cli("add", "plugin", "--no-verify").returncode == 0
    publish("tqdm", "5.0", "__version__ = '5.0'")

    done = cli("upgrade", "tqdm")

    assert (done.returncode, "warning: plugin 1.0 cannot be imported" in done.stderr) == (0, True), (
        done.stderr
    )
    assert made.version_of("tqdm") == "5.0"

import json
import sys
from pathlib import Path

import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfenv.diagnose.doctor.editor_settings import check_editor_settings


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_config_path", lambda name, **_: tmp_path / "settings" / name)
    return tmp_path / "my thèse"


@pytest.fixture
def python(project):
    return write(project / "tf-gpu" / "bin" / "python", "")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def summaries(project, python):
    findings = check_editor_settings(project, python)
    assert all(str(python) in finding.fix and finding.severity == "warning" for finding in findings)
    return " ".join(finding.summary for finding in findings)


@pytest.mark.parametrize(
    ("value", "warns"),
    [
        ("${workspaceFolder}/tf-gpu/bin/python", False),
        ("tf-gpu/bin/python3", False),
        ("${workspaceFolder}/tf-gpu", False),
        ("${env:OURS}/bin/python", False),
        ("${workspaceFolder}/.venv/bin/python", True),
        ("python", True),
        (sys.executable, True),
    ],
)
def test_vs_code(project, python, monkeypatch, value, warns):
    monkeypatch.setenv("OURS", str(python.parents[1]))
    text = (
        '\ufeff{ // "python.pythonPath": "old"\n "url": "https://docs.example/*", /* a, } */\n'
        f'"python.defaultInterpreterPath": {json.dumps(value)},\n}}'
    )
    write(project / ".vscode" / "settings.json", text)
    assert ("VS Code" in summaries(project, python)) == warns


@pytest.mark.parametrize(
    ("name", "home", "warns"),
    [
        ("Python 3.10 (tf-gpu)", None, False),
        ("Python 3.10 (tf-gpu-old)", None, True),
        ("Python 3.9", None, True),
        ("renamed", "$PROJECT_DIR$/tf-gpu/bin/python", False),
        ("tf-gpu", "$USER_HOME$/anaconda3/envs/tf-gpu/bin/python", True),
    ],
)
def test_pycharm(project, python, name, home, warns):
    write(
        project / ".idea" / "misc.xml",
        f'<?xml version="1.0" encoding="UTF-8"?><project><component project-jdk-name="{name}" '
        'project-jdk-type="Python SDK" /></project>',
    )
    if home:
        write(
            project.parent / "settings/JetBrains/PyCharmCE2024.1/options/jdk.table.xml",
            f'<application><jdk><name value="{name}" /><homePath value="{home}" /></jdk></application>',
        )
    assert ("PyCharm" in summaries(project, python)) == warns


@pytest.mark.parametrize(("inherits", "warns"), [("false", True), ("true", False)])
def test_a_pycharm_run_configuration(project, python, inherits, warns):
    write(
        project / ".idea" / "workspace.xml",
        '<project><configuration><option name="SDK_HOME" value="C:/Python39/python.exe" />'
        f'<option name="IS_MODULE_SDK" value="{inherits}" /></configuration></project>',
    )
    assert ("run configuration" in summaries(project, python)) == warns


def spyder_file():
    return (
        Path.home()
        / (".config/spyder-py3" if sys.platform == "linux" else ".spyder-py3")
        / "config/spyder.ini"
    )


@pytest.mark.parametrize(
    ("default", "ours", "warns"), [(True, True, True), (False, True, False), (False, False, True)]
)
def test_spyder(project, python, default, ours, warns):
    chosen = python if ours else sys.executable
    write(spyder_file(), f"[main_interpreter]\ndefault = {default}\ncustom_interpreter = {chosen}\n")
    assert summaries(project, python) == ""  # not one of Spyder's projects
    (project / ".spyproject").mkdir()
    assert ("Spyder" in summaries(project, python)) == warns


pieces = st.sampled_from(
    [
        *('{"python.pythonPath":', '"', "\\u0000", "}", "//", "/*", "[", "\n", "x" * 300, "${env:", "~"),
        *('<a><component project-jdk-type="Python SDK" project-jdk-name="', '"/></a>', "/"),
        *("[main_interpreter]\n", "default=False\n", "executable=", "\n indented"),
    ]
)


@given(text=st.lists(pieces | st.text(max_size=3), max_size=8).map("".join))
def test_no_settings_give_a_traceback(project, python, text):
    for name in (
        ".vscode/settings.json",
        "a.code-workspace",
        ".idea/misc.xml",
        ".spyproject/x",
        spyder_file(),
    ):
        write(project / name, text)
    assert {finding.id for finding in check_editor_settings(project, python)} <= {"editor-interpreter"}

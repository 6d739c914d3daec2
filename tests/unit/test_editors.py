import json
import os
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tests.unit.test_store import SAMPLE, lay_down
from tfenv import store
from tfenv.cli import completion
from tfenv.editors.instructions import editor_instructions
from tfenv.editors.jupyter_paths import user_kernels_dir
from tfenv.editors.kernel_spec import list_kernel_dirs, read_spec
from tfenv.editors.kernels import find_kernels_of, install_kernel, write_kernel
from tfenv.editors.registration import register_environment, unregister_environment
from tfenv.editors.requirements import editor_requirements
from tfenv.editors.spyder import find_installed_spyders
from tfenv.errors import BadRequest
from tfenv.platforms import site_packages_in
from tfenv.progress import Progress

KERNEL_V1 = (Path(__file__).parents[1] / "samples" / "kernel-v1.json").read_text()


@pytest.fixture(autouse=True)
def private_editors(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    for name in ("PATH", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES"):
        monkeypatch.setenv(name, str(tmp_path / "nothing"))
    for name in ("CONDA_EXE", "MAMBA_EXE", "CONDA_REGISTER_ENVS", "JUPYTER_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def thesis():
    return lay_down(store.named_prefix("thesis"))


@pytest.fixture
def conda_list():
    path = Path.home() / ".conda" / "environments.txt"
    path.parent.mkdir()
    return path


def put_kernel(name, text):
    directory = user_kernels_dir() / name
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "kernel.json").write_text(text, encoding="utf-8")
    return directory


def test_condas_list_gains_one_line_and_loses_only_that(thesis, conda_list):
    theirs = b"/opt/caf\xe9\r\n" + os.fsencode(thesis.prefix) + b"-2"  # not UTF-8, and no last line end
    conda_list.write_bytes(theirs)
    register_environment(thesis)
    register_environment(thesis)
    assert conda_list.read_bytes().splitlines() == [*theirs.splitlines(), os.fsencode(thesis.prefix)]
    assert (thesis.prefix / "conda-meta" / "history").is_file()
    unregister_environment(thesis)
    assert conda_list.read_bytes().rstrip() == theirs


def test_a_list_that_cannot_be_written_fails_nothing(thesis, conda_list):
    conda_list.mkdir()
    install_kernel(thesis)
    register_environment(thesis)
    unregister_environment(thesis)
    assert find_kernels_of(thesis.prefix) == []


def test_a_virtual_environment_is_kept_from_conda(conda_list):
    environment = lay_down(store.named_prefix("venv"), record=SAMPLE.replace('"conda"', '"pip"'))
    register_environment(environment)
    assert not conda_list.exists()


def put_program(folder, name):
    folder.mkdir(exist_ok=True)
    program = folder / (f"{name}.exe" if os.name == "nt" else name)
    program.touch(mode=0o755)


@pytest.mark.parametrize(
    ("backend", "program", "activator", "dialog"),
    [
        ("conda", None, None, "Python"),
        ("conda", "conda", "conda", "Conda"),
        ("conda", "micromamba", "micromamba", "Python"),
        ("pip", "conda", None, "Python"),
    ],
)
def test_the_advice_names_only_a_conda_that_is_installed(tmp_path, backend, program, activator, dialog):
    environment = lay_down(store.named_prefix("thesis"), record=SAMPLE.replace('"conda"', f'"{backend}"'))
    if program:
        put_program(tmp_path / "nothing", program)
    advice = dict(editor_instructions(environment))
    assert advice["PyCharm"].endswith(f"type {dialog}")
    assert advice.get("Activate", "").partition(" activate ")[0] == (activator or "")


def test_spyder_is_named_only_if_it_is_installed(thesis, tmp_path, monkeypatch):
    assert list(dict(editor_instructions(thesis))) == ["PyCharm", "VS Code"]
    (tmp_path / "base" / "Lib" / "site-packages" / "spyder-5.4.3.dist-info").mkdir(parents=True)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "base"))
    assert "`--spyder`" in dict(editor_instructions(thesis))["Spyder"]


def test_a_kernel_starts_the_environments_own_python(thesis):
    assert install_kernel(thesis) == install_kernel(thesis) == "TensorFlow 2.10.1 (tfenv-thesis)"
    (spec,) = find_kernels_of(thesis.prefix)
    assert spec.argv == (str(thesis.python), "-m", "ipykernel_launcher", "-f", "{connection_file}")


def test_jupyter_expands_path_and_nothing_in_the_folders_name(tmp_path):
    spec = write_kernel(lay_down(tmp_path / "$PATH"))
    folders = string.Template(spec.env["PATH"]).substitute(PATH="theirs").split(os.pathsep)
    assert (Path(folders[0]).is_relative_to(tmp_path / "$PATH"), folders[-1]) == (True, "theirs")


@pytest.mark.parametrize(
    ("name", "text", "code", "cause"),
    [
        ("pyhton3", '{"argv": ["python"]}', 2, "Did you mean `python3`"),
        ("thesis", '{"argv": ["python"]}', 2, "`tfenv kernel thesis`"),
        ("python3", '{"argv": ["R"], "language": "R"}', 2, "not Python"),
        ("python3", '{"argv": []}', 2, "needs `argv`"),
        ("Shown", '{"argv": ["/gone/bin/python"], "display_name": "Shown"}', 1, "moved or deleted"),
    ],
)
def test_a_kernel_that_cannot_be_probed_is_explained(thesis, cli, monkeypatch, name, text, code, cause):
    monkeypatch.setenv("JUPYTER_PATH", str(put_kernel("python3", text).parents[1]))
    done = cli("verify", "--kernel", name)
    assert (done.returncode, cause in done.stderr) == (code, True), done.stderr


@pytest.mark.parametrize("text", ['{"argv": ["R"]}', "cut off {", KERNEL_V1])
def test_another_kernel_of_the_same_name_is_neither_replaced_nor_removed(thesis, text):
    theirs = put_kernel("TFenv-thesis", text)
    install_kernel(thesis)
    assert len(list_kernel_dirs(theirs.parent)) == 2
    unregister_environment(thesis)
    assert list_kernel_dirs(theirs.parent) == [theirs]
    assert (theirs / "kernel.json").read_text() == text


def test_a_kernel_of_format_1_is_known_as_its_environments():
    assert read_spec(put_kernel("old", KERNEL_V1)).tfenv_prefix == "/home/ada/envs/thesis"


def test_a_kernels_name_has_only_what_jupyter_allows():
    environment = lay_down(store.named_prefix("x"), record=SAMPLE.replace("thesis", "Th\\u00e8se+1"))
    assert write_kernel(environment).name == "tfenv-th_se_1"


def test_the_kernel_command_removes_the_kernel_alone(thesis, cli):
    install_kernel(thesis)
    assert json.loads(cli("kernel", "thesis", "--remove", "--json").stdout) == {"removed": ["tfenv-thesis"]}
    assert cli("kernel", "thesis", "--remove").stdout == "thesis has no kernel.\n"
    assert thesis.is_ready


json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["argv", "env", "metadata", "tfenv", "prefix"]), inner)
    ),
    max_leaves=8,
)


@given(text=st.text() | json_values.map(json.dumps))
def test_any_kernel_file_is_read_or_refused(text):
    try:
        spec = read_spec(put_kernel("any", text))
    except BadRequest as refusal:
        assert "kernel.json" in str(refusal)  # noqa: PT017
    else:
        assert all(isinstance(word, str) for word in spec.argv)


class RecordedWarnings(Progress):
    def __init__(self):
        self.warnings = []

    def warn(self, text):
        self.warnings.append(text)


def put_spyder(prefix, version, metadata=None):
    info = site_packages_in(prefix, Version("3.11")) / f"spyder-{version}.dist-info"
    info.mkdir(parents=True)
    if metadata:
        (info / "METADATA").write_text(metadata)


@pytest.mark.parametrize(
    ("version", "metadata", "expected"),
    [
        ("5.4.3", "Requires-Dist: spyder-kernels (<2.5.0,>=2.4.3)\n", "spyder-kernels<2.5.0,>=2.4.3"),
        ("9.0.0", "Name: spyder\nRequires-Dist: spyder-kernels<7.1,>=7\n", "spyder-kernels<7.1,>=7"),
        ("5.5.1", None, "spyder-kernels>=2.5.2,<2.6"),
        ("5.5.1", "Requires-Dist: spyder-kernels (((\n", "spyder-kernels>=2.5.2,<2.6"),
    ],
)
def test_spyder_kernels_matches_the_installed_spyder(version, metadata, expected):
    put_spyder(Path.home() / "anaconda3", version, metadata)
    assert editor_requirements(jupyter=True, spyder=True) == ("ipykernel", expected, "ipython!=8.23.*")


def test_the_active_environments_spyder_wins(tmp_path, monkeypatch):
    put_spyder(Path.home() / "anaconda3", "5.2.2")
    put_spyder(tmp_path / "active", "6.0.1")
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "active"))
    assert [str(found.version) for found in find_installed_spyders()][:2] == ["6.0.1", "5.2.2"]


def test_with_no_spyder_the_user_is_told_how_to_name_one():
    progress = RecordedWarnings()
    assert editor_requirements(jupyter=False, spyder=True, progress=progress)[0] == "spyder-kernels"
    assert "--spyder-version" in progress.warnings[0]
    assert editor_requirements(jupyter=False, spyder=False, spyder_version="6.0.3")[0].endswith(
        ">=3.0.5,<3.1"
    )
    assert editor_requirements(jupyter=False, spyder=False) == ()


@pytest.mark.parametrize(("version", "cause"), [("five", "not a version"), ("3.3", "does not know")])
def test_an_unknown_spyder_is_refused(version, cause):
    with pytest.raises(BadRequest, match=cause):
        editor_requirements(jupyter=False, spyder=True, spyder_version=version)


def test_completion_offers_releases_environments_and_kernels(thesis):
    install_kernel(thesis)
    assert completion.complete_release("2.1")[-2:] == ["2.10", "2.1"]
    assert completion.complete_release("la") == ["latest"]
    assert "2.8.4" in completion.complete_release("2.8.")
    assert (completion.complete_environment("th"), completion.complete_environment("x")) == (["thesis"], [])
    assert completion.complete_kernel("tf") == ["tfenv-thesis"]


@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("create --tf 2.8", "2.8"),
        *(
            (f"{command} th", "thesis")
            for command in ("shell", "kernel", "run", "remove", "verify", "repair")
        ),
    ],
)
def test_the_tab_key_reaches_them(thesis, cli, monkeypatch, line, offer):
    monkeypatch.setenv("_TFENV_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"tfenv {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    assert cli().stdout.split() == [offer]

import pytest

from tests.unit.project.files import BUILD_SYSTEM, local_folders, pyproject, refusal_of, write, write_package
from tfenv.project.file import find_project, find_project_file
from tfenv.request import Group, Request


def test_the_standard_tables_give_the_lists(tmp_path):
    tables = """
        dependencies = ["pandas<2", "tensorflow>=2.15"]
        requires-python = ">=3.10"
        [project.optional-dependencies]
        test = ["pytest", "my-lab[plots]"]
        plots = ["seaborn; os_name == 'nt'", "my-lab[test]"]
        [dependency-groups]
        Lint_Tools = ["ruff"]
        dev = [{ include-group = "lint-tools" }, "my.lab[test]; python_version > '3'", "my-lab"]
        [tool.uv]
        dev-dependencies = ["ipython"]
    """
    project = pyproject(tmp_path, tables, 'conda-packages = ["ffmpeg"]')
    dev = ("ruff", "pytest; python_version > '3'", "seaborn; (os_name == 'nt') and (python_version > '3')")
    assert project.name == "My_Lab"
    assert project.request == Request(
        tensorflow=">=2.15",
        python=">=3.10",
        packages=("pandas<2",),
        conda_packages=("ffmpeg",),
        groups=(Group("lint-tools", ("ruff",)), Group("dev", (*dev, "ipython"))),
    )


def test_tfenv_toml_wins(tmp_path):
    pyproject(tmp_path, settings='tf = "2.15"')
    assert find_project(tmp_path).request.tensorflow == "2.15"
    write(tmp_path / "tfenv.toml", 'tf = "2.8"')
    assert find_project(tmp_path).request.tensorflow == "2.8"


@pytest.mark.parametrize(
    "text",
    ["[project]\nname = 'tfenv'", "[broken", "# [tool.tfenv]\n[broken", "[tool.tfenv-extra]\n[", "\0tfenv"],
)
def test_a_pyproject_without_the_table_is_passed_over(tmp_path, text):
    write(tmp_path / "tfenv.toml", "")
    write(tmp_path / "inner" / "pyproject.toml", text)
    assert find_project_file(tmp_path / "inner") is None
    assert find_project(tmp_path / "inner").directory == tmp_path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["[tool.tfenv]\r\ntf = 2.10", '[tool]\ntfenv = { tf = "2.10" }'])
def test_the_table_is_found_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "pyproject.toml").write_bytes(text.encode(encoding))
    assert find_project(tmp_path).request.tensorflow == "2.10"


@pytest.mark.parametrize("name", ["tfenv.toml", "pyproject.toml"])
def test_a_merge_conflict_is_named_with_its_line(tmp_path, name):
    text = '[tool.tfenv]\r\n<<<<<<< HEAD\r\ntf = "2.8"\r\n=======\r\ntf = "2.9"\r\n>>>>>>> theirs\r\n'
    write(tmp_path / name, text)
    said = refusal_of(find_project, tmp_path)
    assert f"{name} has a git merge conflict at line 2" in said
    assert "quotes" not in said


PER_PLATFORM = ["tensorflow==2.10.*; os_name == 'nt'", "tensorflow[and-cuda]>=2.15; sys_platform == 'linux'"]


@pytest.mark.parametrize(
    ("lines", "settings", "tensorflow", "device"),
    [
        (["tensorflow[and-cuda]"], "", None, "auto"),
        (["TensorFlow == 2.15.*"], "", "2.15", "auto"),
        (["tensorflow==2.15"], "", "2.15.0", "auto"),
        (["tensorflow (<2.17,>=2.15)"], "", ">=2.15,<2.17", "auto"),
        (["tensorflow>=2.15"], 'tf = "tf2.16"', "2.16", "auto"),
        (["tensorflow==2.15.0"], 'tf = "2.15"', "2.15.0", "auto"),
        (["tensorflow>=2.15"], 'tf = "<2.17"', ">=2.15,<2.17", "auto"),
        (["tensorflow-cpu~=2.15.0"], "", "~=2.15.0", "cpu"),
        (["tensorflow-macos>=2.13; os_name == 'posix'", "tensorflow<2.16"], "", ">=2.13,<2.16", "auto"),
        (PER_PLATFORM, 'platforms = ["win-64"]', "2.10", "auto"),
        (PER_PLATFORM, 'platforms = ["linux-64"]', ">=2.15", "auto"),
        (
            ["tensorflow<2.12; python_version < '3.9'", "tensorflow>=2.15"],
            'python = "3.11"',
            ">=2.15",
            "auto",
        ),
    ],
)
def test_a_tensorflow_line_is_no_package(tmp_path, lines, settings, tensorflow, device):
    request = pyproject(tmp_path, f"dependencies = {[*lines, 'tensorflow-hub']}", settings).request
    assert (request.tensorflow, request.device, request.packages) == (tensorflow, device, ("tensorflow-hub",))


@pytest.mark.parametrize(
    ("tables", "settings", "said"),
    [
        ("", 'packages = ["six"]', "Move the packages to the list `dependencies`"),
        ("", 'dependencies = ["six"]', "Move the packages to the list `dependencies`"),
        ("", "groups = {}", "[dependency-groups]"),
        (
            'dependencies = ["tensorflow>=2.15"]',
            'tf = "2.8"',
            "`tensorflow>=2.15`, so it cannot have TensorFlow 2.8",
        ),
        (f"dependencies = {PER_PLATFORM}", "", "No TensorFlow release fits"),
        ('dependencies = ["tensorflow-cpu"]', 'device = "gpu"', "cannot use a GPU"),
        ('dependencies = ["tensorflow=2.8"]', "", "cannot read the versions in `tensorflow=2.8`"),
        ('requires-python = ">=3.11"', 'python = "3.10"', 'requires-python = ">=3.11"'),
        ('dependencies = "six"', "", "must be a list"),
        ('dependencies = ["my-lab[gone]"]', "", "no extra named gone"),
        ('dynamic = ["dependencies"]', "", "are dynamic"),
        ("[dependency-groups]\na = [{include-group = 'b'}]\nb = [{include-group = 'A'}]", "", "a -> b -> a"),
        ("[dependency-groups]\na = [{include-group = 'b'}]", "", "which does not exist"),
        ("[dependency-groups]\na_b = []\nA-B = []", "", "twice"),
        ("[dependency-groups]\na = [{ other = 1 }]", "", "must be a list of texts"),
        ("dependencies = ['x']\n[tool.uv.sources]\nX = { index = 'lab' }", "", "from the index 'lab'"),
        ("dependencies = ['x']\n[tool.uv.sources]\nx = { workspace = true }", "", "no member has that name"),
        ("dependencies = ['x']\n[tool.uv.sources]\nx = [{ path = 'x', marker = 'm' }]", "", "a condition"),
        ("[[tool.uv.index]]\nurl = 'https://me:secret@lab.example/s'", "", "index https://lab.example/s,"),
    ],
)
def test_a_mistake_is_named(tmp_path, tables, settings, said):
    assert said in refusal_of(pyproject, tmp_path, tables, settings)


def test_an_index_that_the_user_has_set_is_accepted(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_INDEX", "https://me:secret@lab.example/simple/")
    tables = "dependencies = ['x']\n[[tool.uv.index]]\nurl = 'https://lab.example/simple'"
    assert pyproject(tmp_path, tables).request.packages == ("x",)


@pytest.mark.parametrize(
    ("tables", "settings", "folders"),
    [
        ("", "", {}),
        ("", 'editable = ["."]', {".": "my-lab"}),
        (BUILD_SYSTEM, "", {".": "my-lab"}),
        (f'dynamic = ["dependencies"]\n{BUILD_SYSTEM}', 'editable = ["./"]', {".": "my-lab"}),
        (BUILD_SYSTEM, "install-project = false", {}),
        (f"{BUILD_SYSTEM}[tool.uv]\npackage = false", "", {}),
    ],
)
def test_a_package_installs_itself(tmp_path, tables, settings, folders):
    assert local_folders(pyproject(tmp_path, tables, settings)) == folders


def test_uv_sources_keep_names_off_the_index(tmp_path):
    write_package(tmp_path / "near", "near")
    write_package(tmp_path / "lab" / "parts" / "one", "first", 'dependencies = ["second"]')
    write_package(tmp_path / "lab" / "parts" / "two", "second")
    tables = """
        dependencies = ["near[x]", "first", "gone", "tool>=1; os_name == 'nt'", "zipped", "built", "six"]
        [dependency-groups]
        dev = ["tool"]
        [tool.uv.workspace]
        members = ["parts/*"]
        [tool.uv.sources]
        Near = { path = "../near", editable = true }
        gone = { path = "gone" }
        first = { workspace = true }
        second = { workspace = true }
        tool = { git = "https://git.example/tool", rev = "abc", subdirectory = "py" }
        zipped = { url = "https://files.example/z.zip" }
        built = { path = "built-1-py3-none-any.whl" }
        unused = { index = "private" }
    """
    project = pyproject(tmp_path / "lab", tables)
    assert local_folders(project) == {
        "../near": "near",
        "parts/one": "first",
        "parts/two": "second",
        "gone": "gone",
    }
    tool = "tool @ git+https://git.example/tool@abc#subdirectory=py"
    wheel = (tmp_path / "lab" / "built-1-py3-none-any.whl").as_uri()
    zipped = "zipped @ https://files.example/z.zip"
    assert project.request.packages == (f"{tool} ; os_name == 'nt'", zipped, f"built @ {wheel}", "six")
    assert project.request.groups == (Group("dev", (tool,)),)

"""`tfenv uninstall` removes what the user listed, and says what any other name is."""

from pathlib import Path

from tests.unit.workflows.toys import (
    LOCK,
    PYTHON,
    TENSORFLOW,
    contents,
    publish,
    write_local_package,
    write_project,
)
from tfenv.project.file import read_project


def test_a_package_leaves_with_its_dependencies_and_all_else_stays(registry, create, cli, tfenv):
    write_project("pandas", "ipykernel", "numpy")
    made = create()
    publish(registry, "pandas", "2.3.0")
    before = contents(LOCK, made.lockfile)
    by_hand = made.folder_of("pandas").parent / "by_hand-1.0.dist-info"
    by_hand.mkdir()

    for name, advice in {
        "ipython": "This Python package is installed because ipykernel needs it",
        "pandsa": "Did you mean `pandas`?",
        "tensorflow": "`tfenv upgrade --tf VERSION`",
        "by-hand": "`tfenv run study python -m pip uninstall by-hand`",
        "study": "`tfenv remove study`",
    }.items():
        refused = cli("uninstall", name)
        assert (refused.returncode, contents(LOCK, made.lockfile)) == (2, before)
        assert advice in refused.stderr
    assert "Run `tfenv uninstall pandas` in" in cli("uninstall", "-n", "study", "pandas").stderr
    by_hand.rmdir()

    done = cli("uninstall", "IPykernel", "numpy")

    assert "numpy stays installed, because pandas and tensorflow need it." in done.stderr
    assert (made.version_of("ipython"), made.version_of("pandas")) == (None, "2.2.0")
    assert cli("lock", "--check").returncode == 0

    tfenv("add", "-n", "study", "tqdm")
    assert "`tfenv uninstall -n study tqdm`" in cli("uninstall", "tqdm").stderr
    assert tfenv("uninstall", "-n", "study", "tqdm")["changes"] == ["- tqdm 4.0"]
    assert not create().installed


def test_create_restores_a_package_that_the_environment_had_its_own_line_for(locked_project, create, tfenv):
    made = create()
    tfenv("add", "-n", "study", "pandas<3")
    assert not create().installed

    tfenv("uninstall", "-n", "study", "pandas")

    assert create().installed
    assert made.version_of("pandas") == "2.2.0"


def test_a_group_limits_the_removal(locked_project, cli):
    with locked_project.open("a") as file:
        file.write('[groups]\ndev = ["pandas"]\ndocs = ["tqdm"]\n')

    assert "not in the group dev" in cli("uninstall", "--group", "dev", "tqdm").stderr
    assert "Did you mean `docs`" in cli("uninstall", "--group", "doc", "tqdm").stderr
    assert "another list of the project has it" in cli("uninstall", "--group", "dev", "pandas").stderr
    assert read_project(locked_project).request.packages == ("pandas",)


def test_an_environment_outside_a_project_loses_the_package(environment, tfenv):
    assert tfenv("uninstall", "pandas")["changes"] == ["- pandas 2.2.0"]
    assert environment.version_of("pandas") is None


def test_a_folder_leaves_the_group_that_lists_it(tfenv):
    write_local_package("lib", "mylib")
    Path("pyproject.toml").write_text(
        '[dependency-groups]\ndocs = ["mylib"]\n[tool.uv.sources]\nmylib = { path = "lib" }\n'
        f'[tool.tfenv]\ntf = "{TENSORFLOW}"\npython = "{PYTHON}"\ndevice = "cpu"\n'
    )
    tfenv("uninstall", "--group", "docs", "mylib")
    assert "mylib" not in Path("pyproject.toml").read_text()

"""What the user changed in an environment is kept, or listed and asked about."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.tiny_packages import wheel_bytes
from tests.unit.workflows.toys import contents, publish
from tfenv import store
from tfenv.network.uv import run_uv
from tfenv.platforms import scripts_dir_in
from tfenv.workflows.steps import building, user_additions

PIP_SETTINGS = "pip.ini" if os.name == "nt" else "pip.conf"


def append(path, line):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(f"\n{line}\n")
    return path


def patch(made, package="pandas"):
    """Change the package's version in place. Its size stays, so stale bytecode would hide the patch."""
    module = made.folder_of(package) / "__init__.py"
    module.write_bytes(module.read_bytes().replace(b"2.", b"9.", 1))
    return module


def install_by_hand(made, *words):
    done = run_uv(["pip", "install", "--python", made.interpreter, *words])
    assert done.returncode == 0, done.stderr


def refusal_of(done):
    assert done.returncode == 2, done.stderr
    return done.stderr


def test_patches_and_settings_survive_rebuilds(environment, cli, tfenv):
    mine = contents(
        patch(environment),
        append(environment.prefix / PIP_SETTINGS, "timeout = 99"),
        append(environment.prefix / ".gitignore", "!notes.txt"),
        append(scripts_dir_in(environment.prefix) / "activate", "export DATA=/data"),
        append(environment.prefix / "conda-meta" / "state", '{"env_vars": {"DATA": "/data"}}'),
    )

    added = cli("add", "tqdm", "--name", "toy", "--no-verify")
    assert "Kept your changes to" in added.stderr
    tfenv("uninstall", "tqdm", "--name", "toy")

    assert contents(*mine) == mine
    assert environment.version_of("pandas") == "9.2.0"
    listed = refusal_of(cli("remove", "toy"))
    assert all(str(path.relative_to(environment.prefix)) in listed for path in mine)


def test_a_patch_of_a_package_that_changes_is_asked_about(environment, registry, cli, tfenv):
    mine = contents(patch(environment), patch(environment, "numpy"))
    publish(registry, "pandas", "2.3.0", "numpy")
    upgrade = ("upgrade", "pandas", "--name", "toy", "--no-verify")

    listed = refusal_of(cli(*upgrade))
    assert str(Path("pandas/__init__.py")) in listed
    assert str(Path("numpy/__init__.py")) not in listed
    assert contents(*mine) == mine

    tfenv(*upgrade, "--yes")
    assert (environment.version_of("pandas"), environment.version_of("numpy")) == ("2.3.0", "9.1.0")


def test_verify_names_the_files_and_repair_saves_a_patch_before_it_restores_it(environment, cli, tfenv):
    module = patch(environment)
    patched = module.read_bytes()
    (environment.folder_of("numpy") / "__init__.py").unlink()
    state = append(environment.prefix / "conda-meta" / "state", "{}")

    findings = json.loads(cli("verify", "toy", "--json").stdout)["findings"]
    (finding,) = [one for one in findings if one["id"] == "files-changed"]
    folder = module.parents[1].relative_to(environment.prefix)
    assert finding["evidence"].splitlines() == [
        f"{folder / 'pandas' / '__init__.py'} has changed",
        f"{folder / 'numpy' / '__init__.py'} is missing",
    ]
    assert (finding["severity"], "`tfenv repair toy`" in finding["fix"]) == ("warning", True)

    assert tfenv("repair", "toy", "--dry-run")["saved_in"] is None
    saved_in = Path(tfenv("repair", "toy", "--no-verify")["saved_in"])

    assert (environment.version_of("pandas"), environment.version_of("numpy")) == ("2.2.0", "2.1.0")
    assert (saved_in / module.relative_to(environment.prefix)).read_bytes() == patched
    assert state.exists()


def test_force_asks_about_a_patch_that_a_new_lock_keeps(locked_project, create, cli):
    made = create()
    patch(made)
    assert "your changes to" in refusal_of(cli("create", "--force", "--no-verify"))

    locked_project.write_text(locked_project.read_text().replace('["pandas"]', '["pandas", "tqdm"]'))
    create()
    assert (made.version_of("pandas"), made.version_of("tqdm")) == ("9.2.0", "4.0")

    create("--force", "--yes")
    assert made.version_of("pandas") == "2.2.0"


def test_a_package_that_was_replaced_by_hand_is_asked_about(environment, registry, cli, tfenv, tmp_path):
    publish(registry, "pandas", "2.3.0", "numpy")
    install_by_hand(environment, "pandas==2.3.0")
    for command in (["add", "tqdm", "--name", "toy"], ["remove", "toy"]):
        assert "pandas 2.3.0, in place of the locked 2.2.0" in refusal_of(cli(*command))

    repaired = cli("repair", "toy", "--no-verify")
    assert (repaired.returncode, environment.version_of("pandas")) == (0, "2.2.0")
    assert "-m pip install pandas==2.3.0`" in repaired.stderr.replace('"', "")

    install_by_hand(environment, "pandas==2.3.0")
    tfenv("add", "pandas==2.3.0", "--name", "toy", "--no-verify")  # this keeps it, so nothing is asked

    own_build = tmp_path / "numpy-2.1.0-py3-none-any.whl"
    own_build.write_bytes(wheel_bytes("numpy", version="2.1.0"))
    install_by_hand(environment, own_build)
    for command in ("remove", "repair"):
        assert "numpy 2.1.0, which you installed from your own source" in refusal_of(cli(command, "toy"))


def test_a_copy_gets_no_settings_that_name_its_original(environment, create, tfenv, tmp_path):
    append(scripts_dir_in(environment.prefix) / "activate", "export DATA=/data")
    patch(environment)
    lock = store.Environment(environment.prefix).lockfile
    copy = shutil.copytree(environment.prefix, tmp_path / "copy", symlinks=True)

    made = create("--lock", lock, "--prefix", copy, "--yes")

    assert not store.Environment(copy).has_moved
    assert str(environment.prefix) not in (scripts_dir_in(copy) / "activate").read_text(encoding="utf-8")
    assert made.version_of("pandas") == "9.2.0"


@pytest.mark.parametrize(
    "words", [["repair", "toy"], ["add", "tqdm", "--name", "toy"]], ids=["repair", "add"]
)
def test_a_file_saved_during_the_download_is_asked_about(environment, cli, monkeypatch, words):
    notes, fill_cache = environment.prefix / "notes.txt", building.fill_cache

    def save_and_fill(*args, **keywords):
        notes.touch()
        return fill_cache(*args, **keywords)

    monkeypatch.setattr(building, "fill_cache", save_and_fill)
    monkeypatch.setattr(user_additions, "_SECONDS_THAT_A_LOOK_HOLDS", 0)
    assert "file notes.txt" in refusal_of(cli(*words, "--no-verify"))
    assert notes.exists()


@pytest.mark.parametrize("has_cache", [True, False])
def test_files_in_an_unfinished_environment_are_asked_about(
    locked_project, create, cli, monkeypatch, tmp_path, has_cache
):
    made = create()
    # An install writes the records last, so a kill leaves files that no record lists.
    for record in made.prefix.rglob("RECORD"):
        record.unlink()
    store.Environment(made.prefix).ready_file.unlink()
    if not has_cache:
        monkeypatch.setenv("TFENV_CACHE_DIR", str(tmp_path / "empty"))
    mine = [made.folder_of("pandas") / "mine.py", scripts_dir_in(made.prefix) / "python.sh"]
    mine.append(made.prefix / "data" / "__init__.py")
    for path in mine:
        append(path, "# This is mine.")

    listed = refusal_of(cli("create", "--no-verify"))
    files = [line.split()[1] for line in listed.splitlines() if line.startswith("  file ")]
    assert sorted(made.prefix / name for name in files) == sorted(mine)

    for path in mine:
        shutil.move(path, tmp_path)
    assert create().version_of("pandas") == "2.2.0"

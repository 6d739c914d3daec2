"""An environment remembers its groups and its editable packages through every rebuild."""

import json
import shutil
from pathlib import Path

from tests.unit.workflows.toys import FLAGS, LOCK, publish, write_local_package, write_project

GROUPS = '[groups]\ndev = ["tqdm"]\ndocs = ["ipython"]\n'


def test_groups_are_remembered_until_they_are_left_out_or_gone(create, cli, tfenv):
    write_project(more=GROUPS)
    made = create("--group", "Docs")
    assert (made.version_of("tqdm"), made.version_of("ipython")) == ("4.0", "8.22.0")
    assert not create().installed

    refused = cli("create", "--group", "doc")
    assert (refused.returncode, "Did you mean `docs`?" in refused.stderr) == (2, True)

    create("--no-group", "dev")
    assert (made.version_of("tqdm"), made.version_of("ipython")) == (None, "8.22.0")
    info = tfenv("info")
    assert (info["groups"], info["other_groups"], info["up_to_date"]) == (["docs"], ["dev"], True)

    write_project(more='[groups]\ndev = ["tqdm"]\n')
    create()
    assert (made.version_of("tqdm"), made.version_of("ipython")) == (None, None)


def test_the_own_package_is_installed_again_after_a_rename(create, cli, tfenv, tmp_path, monkeypatch):
    write_local_package("study", "lab")
    monkeypatch.chdir("study")
    write_project(more='editable = ["."]\n')
    made = create()
    assert made.version_of("lab") == "study"

    monkeypatch.chdir(tmp_path)
    Path("study").rename("thesis")
    assert "the project is no longer there" in tfenv("info", "study")["warning"]
    monkeypatch.chdir("thesis")
    assert "the project's folder has moved. Run `tfenv create`." in tfenv("info")["warning"]

    assert create().prefix == made.prefix
    assert made.version_of("lab") == "thesis"
    write_local_package(".", "lab", "tqdm")
    assert "the requirements of lab have changed" in tfenv("info")["warning"]

    # The environment's copy of the lock names the same folder, wherever that copy lies.
    monkeypatch.chdir(tmp_path)
    assert create("--lock", made.lockfile, "--name", "second").version_of("lab") == "thesis"


def test_an_added_editable_package_survives_force(create, tfenv):
    write_local_package("code", "lab")
    made = create(*FLAGS)
    tfenv("add", "-e", "code", "--name", made.name)

    create(*FLAGS, "--with", "tqdm", "--force")

    assert (made.version_of("lab"), made.version_of("tqdm")) == ("code", "4.0")
    packages = {package["name"]: package for package in tfenv("info")["packages"]}
    assert Path(packages["lab"]["editable"]) == Path("code").resolve()
    assert [name for name in packages if packages[name]["requested"]] == ["lab", "tensorflow", "tqdm"]
    assert not LOCK.exists()


def test_an_editable_package_from_pip_is_listed_with_the_way_to_keep_it(environment, cli, tfenv):
    metadata = environment.folder_of("pandas").parent / "lab-1.0.dist-info"
    metadata.mkdir()
    origin = {"url": Path("code").resolve().as_uri(), "dir_info": {"editable": True}}
    (metadata / "direct_url.json").write_text(json.dumps(origin))

    refused = cli("remove", "toy")

    assert refused.returncode == 2
    assert "editable package lab (to keep it, run `tfenv add -e " in refused.stderr
    assert [package["name"] for package in tfenv("info")["packages"] if package["by_hand"]] == ["lab"]


def test_a_folder_that_changes_or_goes_takes_no_other_package_with_it(create, registry, tfenv):
    write_local_package("code", "lab")
    made = create(*FLAGS)
    tfenv("add", "pandas", "-e", "code")
    publish(registry, "pandas", "2.3.0")

    write_local_package("code", "lab", "tqdm")
    assert create(*FLAGS).installed
    assert (made.version_of("tqdm"), made.version_of("pandas")) == ("4.0", "2.2.0")

    shutil.rmtree("code")
    create(*FLAGS)
    assert (made.version_of("tqdm"), made.version_of("pandas")) == (None, "2.2.0")

"""`tfenv add` changes the project file, the lock and the environment together, or none of them."""

from pathlib import Path

from tests.unit.workflows.toys import LOCK, TENSORFLOW, contents, publish


def test_a_package_reaches_the_file_the_lock_and_the_environment(locked_project, registry, create, tfenv):
    made = create()
    publish(registry, "pandas", "2.3.0")

    answer = tfenv("add", "tqdm")

    assert Path(answer["prefix"]) == made.prefix
    assert 'packages = ["pandas", "tqdm"]' in locked_project.read_text()
    assert "# The team wrote this comment." in locked_project.read_text()
    assert "tqdm-4.0" in LOCK.read_text()
    assert made.version_of("tqdm") == "4.0"
    assert made.version_of("pandas") == "2.2.0"
    assert not create().installed


def test_a_project_with_no_environment_gets_only_its_files_changed(project, tfenv):
    answer = tfenv("add", "tqdm")

    assert answer["prefix"] is None
    assert "tqdm" in project.read_text()
    assert "tqdm-4.0" in LOCK.read_text()
    assert tfenv("list")["environments"] == []


def test_with_no_project_a_package_goes_to_the_environment_and_its_own_lock(environment, tfenv):
    answer = tfenv("add", "tqdm")

    assert [Path(file) for file in answer["files"]] == [environment.lockfile]
    assert "tqdm-4.0" in environment.lockfile.read_text()
    assert environment.version_of("tqdm") == "4.0"
    assert not LOCK.exists()


def test_naming_the_environment_leaves_the_project_alone(locked_project, create, tfenv):
    made = create()
    before = contents(locked_project, LOCK)

    tfenv("add", "--name", made.name, "tqdm")

    assert made.version_of("tqdm") == "4.0"
    assert contents(locked_project, LOCK) == before


def test_a_package_that_conflicts_with_tensorflow_changes_nothing(locked_project, create, cli):
    made = create()
    before = contents(locked_project, LOCK, made.lockfile)

    done = cli("add", "antique")

    assert done.returncode == 2
    assert "antique" in done.stderr
    assert contents(locked_project, LOCK, made.lockfile) == before
    assert made.version_of("numpy") == "2.1.0"


def test_a_download_that_fails_its_checksum_changes_nothing(locked_project, registry, create, cli):
    made = create()
    before = contents(locked_project, LOCK, made.lockfile)
    publish(registry, "damaged", "1.0")
    registry.pages["damaged"][0]["hashes"]["sha256"] = "0" * 64

    done = cli("add", "damaged")

    assert done.returncode == 1
    assert "sha256" in done.stderr.lower().replace("-", "")
    assert contents(locked_project, LOCK, made.lockfile) == before
    assert made.version_of("tensorflow") == TENSORFLOW
    assert made.version_of("damaged") is None

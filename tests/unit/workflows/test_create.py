"""`tfenv create` builds an environment from flags, a lock file or a requirements file."""

import json
import sys
from pathlib import Path

import pytest

from tests.unit.workflows.toys import (
    FLAGS,
    LOCK,
    NEWER_THAN_THE_MATRIX,
    PYTHON,
    TENSORFLOW,
    Environment,
    publish,
    publish_conda_python,
)


def test_flags_give_a_listed_environment_whose_packages_import(create, tfenv):
    made = create(*FLAGS, "--with", "pandas")

    assert made.name == "tf2.22-cpu"
    assert made.version_of("tensorflow") == TENSORFLOW
    assert made.version_of("pandas") == "2.2.0"
    assert "pandas-2.2.0" in made.lockfile.read_text()
    assert [Path(one["prefix"]) for one in tfenv("list")["environments"]] == [made.prefix]
    assert not LOCK.exists()


def test_an_existing_environment_is_kept_unless_it_is_forced_out(environment, create, cli):
    assert not create(*FLAGS, "--name", "toy").installed

    refused = cli("create", *FLAGS, "--name", "toy", "--with", "tqdm", "--no-verify")
    assert refused.returncode == 2
    assert "toy exists, and is not what you asked for" in refused.stderr
    assert environment.version_of("tqdm") is None

    create(*FLAGS, "--name", "toy", "--with", "tqdm", "--force")
    assert environment.version_of("tqdm") == "4.0"


def test_a_dry_run_counts_the_download_and_builds_nothing(empty_cache, locked_project, tfenv):
    answer = tfenv("create", "--dry-run")

    assert answer["download_bytes"] > 0
    assert not Path(answer["prefix"]).exists()


def test_a_lock_file_is_installed_as_it_is_though_newer_packages_exist(locked_project, registry, create):
    locked_project.unlink()
    publish(registry, "pandas", "2.3.0")

    made = create("--lock", LOCK, "--prefix", "here")

    assert made.prefix == Path("here").resolve()
    assert made.version_of("pandas") == "2.2.0"
    assert made.lockfile.read_text() == LOCK.read_text()


def test_a_requirements_file_chooses_the_release_and_the_packages(registry, create):
    publish(registry, "pandas", "2.3.0")
    Path("requirements.txt").write_text(f"tensorflow=={TENSORFLOW}\npandas==2.2.0\n")

    made = create("--from", "requirements.txt", "--python", PYTHON, "--device", "cpu", "--backend", "pip")

    assert made.version_of("tensorflow") == TENSORFLOW
    assert made.version_of("pandas") == "2.2.0"


def test_a_tensorflow_that_cannot_train_gets_the_verdict_failed(locked_project, cli):
    done = cli("create", "--json")

    answer = json.loads(done.stdout)
    assert done.returncode == 1
    assert answer["report"]["verdict"] == "failed"
    assert answer["report"]["trained_on"] is None
    assert Environment.described_by(answer).version_of("tensorflow") == TENSORFLOW


def test_a_replacement_that_cannot_train_gives_way_to_the_old_environment(environment, cli):
    done = cli("create", *FLAGS, "--name", "toy", "--with", "tqdm", "--force")

    assert done.returncode == 1
    assert "toy is back as it was" in done.stderr
    assert environment.version_of("tensorflow") == TENSORFLOW
    assert environment.version_of("tqdm") is None


def test_what_was_fetched_installs_offline_with_no_request(empty_cache, registry, tfenv, create):
    fetched = tfenv("cache", "fetch", *FLAGS)
    assert fetched["download_bytes"] > 0
    registry.requests.clear()

    made = create(*FLAGS, "--offline")

    assert made.version_of("tensorflow") == TENSORFLOW
    assert registry.requests == []


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in Python is a script for Linux")
def test_the_conda_back_end_installs_from_the_channel_and_the_index(registry, create, tfenv):
    subdir = tfenv("plan", *FLAGS)["platform"]
    publish_conda_python(registry, subdir)

    made = create("--tf", TENSORFLOW, "--python", PYTHON, "--device", "cpu", "--backend", "conda")

    assert made.lockfile.name == "conda-lock.yml"
    assert (made.prefix / "conda-meta" / "pip-26.0-0.json").is_file()
    assert made.version_of("pip") == "from conda"
    assert made.version_of("tensorflow") == TENSORFLOW


def test_a_failed_replacement_names_the_environment_that_came_back(environment, cli):
    done = cli("create", *FLAGS, "--prefix", environment.prefix, "--name", "other", "--force")
    assert "toy is back as it was" in done.stderr


def test_another_spelling_of_a_package_is_the_same_request(create):
    create(*FLAGS, "--with", "pandas>=2")
    assert not create(*FLAGS, "--with", "Pandas >= 2").installed


def test_a_forced_rebuild_keeps_the_kernel_and_its_limit_on_ipython(registry, create):
    create(*FLAGS, "--jupyter")
    publish(registry, "ipython", "8.23.0")

    rebuilt = create(*FLAGS, "--force")

    assert (rebuilt.version_of("ipykernel"), rebuilt.version_of("ipython")) == ("6.0", "8.22.0")


@pytest.mark.parametrize("name", ["toy", "new"])
def test_offline_never_solves_for_an_editor(name, environment, registry, cli):
    registry.requests.clear()

    done = cli("create", "--lock", environment.lockfile, "-n", name, "--jupyter", "--offline", "--no-verify")

    assert (done.returncode, registry.requests) == (2, [])
    assert "The lock lacks ipykernel" in done.stderr


def test_offline_registers_a_kernel_if_the_lock_has_ipykernel(registry, create):
    first = create(*FLAGS, "--with", "ipykernel")
    registry.requests.clear()

    second = create("--lock", first.lockfile, "--name", "second", "--jupyter", "--offline")

    assert (second.version_of("ipykernel"), registry.requests) == ("6.0", [])


@pytest.mark.parametrize("arguments", [("--tf", NEWER_THAN_THE_MATRIX), ("--from", "requirements.txt")])
def test_offline_does_not_ask_the_index_about_a_new_release(arguments, registry, cli):
    Path("requirements.txt").write_text(f"tensorflow=={NEWER_THAN_THE_MATRIX}\n")
    registry.requests.clear()

    done = cli("create", *arguments, "--offline")

    assert (done.returncode, registry.requests) == (2, [])
    assert "may not use the network" in done.stderr

"""Real locks and environments that today's data knows to be faulty, and the commands that update them."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tfenv.install.inventory import read_installed_versions
from tfenv.lock.known_faults import faults_of_lock
from tfenv.lock.storage import read_lock
from tfenv.util.files import delete_tree

SAVE_A_MODEL = """
import sys, tensorflow as tf
tf.saved_model.save(tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)]), sys.argv[1])
"""


def printed_commands(text):
    return [shlex.split(line) for line in re.findall(r"`tfenv ((?:lock|repair|create)[^`]*)`", text)]


def outdated_finding(done):
    findings = json.loads(done.stdout)["findings"]
    return next((finding for finding in findings if finding["id"] == "lock-outdated"), None)


def install_by_hand(prefix):
    subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--quiet", "iniconfig==1.1.1"], check=True)


def test_a_new_cap_is_reported_and_repair_updates_the_lock(tfenv, create, tmp_path):
    """A team's cap stands in for one of a later tfenv, so this needs no history."""
    prefix = create("--tf", "2.8", "--device", "cpu")
    install_by_hand(prefix)
    before = read_installed_versions(prefix)
    (tmp_path / "recipes").mkdir()
    cap = f'tensorflow = "==2.8.*"\nrequirement = "six<{before["pip", "six"]}"\nreason = "Made up."'
    (tmp_path / "recipes/caps.toml").write_text(f"[[cap]]\n{cap}\ntools_only = true\n")
    later = {"TFENV_MATRIX_DIR": tmp_path}

    verified = tfenv("verify", prefix, "--json", env=later)
    finding = outdated_finding(verified)
    assert (verified.returncode, finding["severity"]) == (0, "warning")
    kept = tfenv("create", "--tf", "2.8", "--device", "cpu", "--prefix", prefix, "--no-verify", env=later)
    assert (kept.returncode, printed_commands(kept.stderr)) == (0, printed_commands(finding["fix"]))

    updated = tfenv(*printed_commands(finding["fix"])[0], "--no-verify", env=later)
    assert updated.returncode == 0, updated.stderr
    after = read_installed_versions(prefix)
    assert [name for name in before if before[name] != after.get(name)] == [("pip", "six")]


@pytest.fixture
def prefix(tmp_path):
    yield tmp_path / "env"
    delete_tree(tmp_path / "env")


def saves_a_model(prefix, folder):
    command = [prefix / "bin/python", "-c", SAVE_A_MODEL, folder / "model"]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.extended
@pytest.mark.parametrize("in_project", [False, True])
def test_an_earlier_environment_works_and_is_updated(tfenv, first_tfenv, prefix, tmp_path, in_project):
    request = ("--tf", "2.18", "--device", "cpu", "--with", "tabulate")
    if in_project:
        assert first_tfenv("init", *request, cwd=tmp_path).returncode == 0
    create = ("create", *(() if in_project else request), "--prefix", prefix, "--no-verify")
    assert first_tfenv(*create, cwd=tmp_path).returncode == 0
    assert first_tfenv("add", "--name", prefix, "toml").returncode == 0
    install_by_hand(prefix)
    before = read_installed_versions(prefix)
    assert not saves_a_model(prefix, tmp_path)

    kept = tfenv(*create, cwd=tmp_path)
    assert (kept.returncode, "nothing to install" in kept.stderr) == (0, True), kept.stderr
    assert "It has wrapt 1." in kept.stderr
    verified = tfenv("verify", prefix, "--json")
    assert json.loads(verified.stdout)["verdict"] == "cpu-trained"

    updated = tfenv(*printed_commands(outdated_finding(verified)["fix"])[0], "--json")
    assert updated.returncode == 0, updated.stderr
    after = read_installed_versions(prefix)
    assert [name for name in before if before[name] != after.get(name)] == [("pip", "wrapt")]
    assert saves_a_model(prefix, tmp_path)
    again = tfenv(*create, cwd=tmp_path)
    assert ("nothing to install" in again.stderr, "warning" in again.stderr) == (True, False)
    if in_project:
        checked = tfenv("lock", "--check", cwd=tmp_path)
        assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.extended
@pytest.mark.parametrize("in_project", [False, True])
@pytest.mark.parametrize(
    ("tf", "package", "fault"),
    [
        ("2.18", "tabulate", "It has wrapt 1."),
        ("2.22", "ultralytics", "and CUDA 13"),
        ("2.8", "torch", "and CUDA 13"),
        ("2.22", "jax[cuda12]", "no jaxlib"),
    ],
)
def test_an_earlier_lock_is_current_and_is_updated(
    tfenv, first_tfenv, tmp_path, tf, package, fault, in_project
):
    request = ("--tf", tf, "--with", package)
    if in_project:
        assert first_tfenv("init", *request, cwd=tmp_path).returncode == 0
    made = first_tfenv("lock", *(() if in_project else request), "--json", cwd=tmp_path)
    (path,) = map(Path, json.loads(made.stdout)["files"])
    checked = tfenv("lock", "--check", cwd=tmp_path)
    assert (checked.returncode, fault in checked.stderr) == (0, True), checked.stderr
    rehearsal = tfenv("create", *(() if in_project else ("--lock", path)), "--dry-run", cwd=tmp_path)
    assert (rehearsal.returncode, fault in rehearsal.stderr) == (0, True), rehearsal.stderr

    # On a machine with no card, the advice to use `--device cpu` comes before the warning.
    _, _, advice = rehearsal.stderr.partition(fault)
    updated = tfenv(*printed_commands(advice)[0], cwd=tmp_path)
    assert updated.returncode == 0, updated.stderr
    assert (read_lock(path).request.packages, faults_of_lock(read_lock(path))) == ((package,), [])

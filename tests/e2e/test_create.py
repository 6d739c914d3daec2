"""The main job, and the life of an environment, against the real packages."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tfenv.store import Environment

CPU = ("--tf", "2.8", "--device", "cpu")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")


def version_in(tfenv, environment, module, **options):
    code = f"import {module}; print({module}.__version__)"
    return tfenv("run", *environment, "python", "-c", code, **options).stdout.strip()


def test_the_main_job(tfenv, tmp_path):
    home = {"TFENV_HOME": tmp_path}
    made = tfenv("create", "--tf", "2.8", "--with", "pandas", env=home)
    assert made.returncode == 0, made.stdout + made.stderr
    (listed,) = json.loads(tfenv("list", "--json", env=home).stdout)["environments"]
    assert (listed["name"], listed["tensorflow"], listed["python"]) == ("tf2.8-cpu", "2.8.4", "3.10")
    for expected in ("cpu-trained", "NVIDIA", listed["interpreter"], "tfenv run tf2.8-cpu"):
        assert expected in made.stdout
    assert "to download" in made.stderr
    assert version_in(tfenv, [], "pandas", env=home).startswith("2.")

    marker = Environment(Path(listed["prefix"])).ready_file
    built = marker.stat().st_mtime_ns
    again = tfenv("create", "--tf", "2.8", "--with", "pandas", "--json", "--offline", env=home)
    answer = json.loads(again.stdout)
    assert (answer["installed"], answer["report"]["verdict"]) == (False, "cpu-trained")
    assert Path(answer["lockfile"]).is_file()
    assert "nothing to install" in again.stderr
    assert marker.stat().st_mtime_ns == built

    other = tfenv("create", "--tf", "2.8", "--python", "3.9", env=home)
    assert (other.returncode, "--force" in other.stderr) == (2, True)

    removed = tfenv("remove", "tf2.8-cpu", env=home)
    assert removed.returncode == 0, removed.stderr
    assert list((tmp_path / "envs").iterdir()) == []


def test_a_dry_run_gives_the_size_and_the_licence_and_builds_nothing(tfenv, tmp_path):
    done = tfenv("create", "--tf", "2.8", "--device", "gpu", "--dry-run", "--prefix", tmp_path / "env")
    assert done.returncode == 0, done.stderr
    assert "to download" in done.stderr
    assert (done.stdout + done.stderr).count("licence") == 1
    assert list(tmp_path.iterdir()) == []


def test_run_passes_on_arguments_and_the_exit_code(tfenv, cpu_env, tmp_path):
    (tmp_path / "show.py").write_text(
        "import json, sys; print(json.dumps([sys.prefix, *sys.argv[1:]])); exit(42)"
    )
    words = ["--help", "--verbose", "--", "a b", "$HOME", "*", ""]
    for start in ([cpu_env, "python"], [cpu_env, "--", "python"], ["--name", cpu_env]):
        done = tfenv("run", *start, "show.py", *words, cwd=tmp_path)
        assert (done.returncode, json.loads(done.stdout)) == (42, [str(cpu_env), *words])


def test_verify_explains_a_script_for_another_release(tfenv, cpu_env, tmp_path):
    (tmp_path / "old.py").write_text("import tensorflow as tf\nprint(input())\ntf.train.AdamOptimizer()\n")
    done = tfenv("verify", cpu_env, "--json", "--", "old.py", cwd=tmp_path, input="typed text\n")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["verdict"], answer["trained_on"]) == (1, "failed", "cpu")
    assert "typed text" in done.stderr
    (cause,) = answer["command"]["findings"]
    assert (cause["id"], "--tf 1.15" in cause["fix"]) == ("name-in-other-release", True)


@posix_only
def test_run_passes_on_signals(tfenv_variables, cpu_env):
    code = "import signal, time; signal.signal(15, lambda *_: exit(9)); print(flush=True); time.sleep(60)"
    argv = [sys.executable, "-m", "tfenv", "run", cpu_env, "python", "-c", code]
    with subprocess.Popen(argv, env=tfenv_variables, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGTERM)
    assert running.returncode == 9


def test_what_the_user_added_is_listed_and_kept_until_they_agree(tfenv, create):
    prefix = create(*CPU)
    (prefix / "results.csv").write_text("loss")
    assert tfenv("run", prefix, "python", "-m", "pip", "install", "--no-deps", "iniconfig").returncode == 0
    lockfile = Environment(prefix).lockfile
    for words in (["remove", prefix], ["create", "--lock", lockfile, "--prefix", prefix, "--force"]):
        refused = tfenv(*words)
        assert refused.returncode == 2
        listed = [line.split()[:2] for line in refused.stderr.splitlines() if line.startswith("  ")]
        assert [line for line in listed if line[0] in ("file", "package")] == [
            ["package", "iniconfig"],
            ["file", "results.csv"],
        ]
    assert (prefix / "results.csv").read_text() == "loss"
    assert tfenv("remove", prefix, "--yes").returncode == 0
    assert list(prefix.parent.glob("*env*")) == []


def test_force_keeps_the_old_environment_when_the_new_one_fails(tfenv, create, tmp_path):
    old = Environment(create(*CPU))
    built = old.ready_file.stat().st_mtime_ns
    (tmp_path / "tensorflow.py").write_text("raise ImportError('broken')")
    words = ("create", "--lock", old.lockfile, "--prefix", old.prefix, "--force")
    failed = tfenv(*words, env={"PYTHONPATH": tmp_path})
    assert (failed.returncode, "back as it was" in failed.stderr) == (1, True), failed.stderr
    assert old.ready_file.stat().st_mtime_ns == built
    assert tfenv(*words, "--no-verify").returncode == 0
    assert old.ready_file.stat().st_mtime_ns > built


def test_several_runs_on_one_name_build_it_once(tfenv, cpu_env, tmp_path):
    words = ("create", "--lock", Environment(cpu_env).lockfile, "--name", "shared", "--no-verify", "--json")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: tfenv(*words, env={"TFENV_HOME": tmp_path}), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0], [run.stderr for run in runs]
    assert sorted(json.loads(run.stdout)["installed"] for run in runs) == [False, False, True]


def test_a_project_is_created_added_to_and_followed(tfenv, tmp_path):
    project, home = tmp_path / "thesis", {"TFENV_HOME": tmp_path / "home"}
    project.mkdir()
    inside = {"cwd": project, "env": home}
    (project / "tfenv.toml").write_text('# Ours\ntf = 2.8\ndevice = "cpu"\n')
    made = tfenv("create", "--no-verify", **inside)
    assert made.returncode == 0, made.stderr

    def files():
        return {path.name: path.read_text() for path in project.iterdir() if path.is_file()}

    before = files()
    assert set(before) == {"tfenv.toml", "conda-lock.yml"}
    refused = tfenv("add", "numpy>=2", **inside)
    assert (refused.returncode, "numpy" in refused.stderr, files()) == (2, True, before)

    added = tfenv("add", "tqdm", **inside)
    assert added.returncode == 0, added.stderr
    assert all(text in files()["tfenv.toml"] for text in ("# Ours", "tqdm"))
    assert version_in(tfenv, [], "tqdm", **inside)
    assert tfenv("lock", "--check", **inside).returncode == 0

    for name, text in before.items():  # as a teammate's revert would
        (project / name).write_text(text)
    assert tfenv("create", "--no-verify", "--offline", **inside).returncode == 0
    assert not version_in(tfenv, [], "tqdm", **inside)
    assert version_in(tfenv, [], "numpy", **inside).startswith("1.")
    assert tfenv("remove", "thesis", **inside).returncode == 0

"""`tfenv upgrade` moves versions in the file, the lock and the environment, or says what holds them."""

from pathlib import Path

from tests.unit.workflows.toys import FLAGS, LOCK, TENSORFLOW, contents, publish, write_project
from tfenv.editors.kernels import find_kernels_of
from tfenv.lock.storage import read_lock
from tfenv.project.file import read_project

PROJECT = Path("tfenv.toml")


def test_a_pin_moves_only_when_it_is_named_and_a_range_only_when_it_is_replaced(registry, tfenv, cli):
    write_project("pandas==2.2.0", "tqdm<5", "ipython")
    tfenv("lock")
    assert cli("upgrade", "--dry-run").stdout == "No version would change.\n"
    for name, version in (("pandas", "2.3.0"), ("tqdm", "5.0"), ("ipython", "8.23.0")):
        publish(registry, name, version)

    everything = cli("upgrade")
    assert [line for line in everything.stderr.splitlines() if "->" in line] == ["~ ipython 8.22.0 -> 8.23.0"]
    assert "`pandas==2.2.0`, `tqdm<5`" in everything.stderr

    named = cli("upgrade", "pandas", "tqdm", "ipython", "tensorflow")
    assert "tqdm is limited by `tqdm<5` in tfenv.toml" in named.stderr
    assert "ipython stays at 8.23.0. That is the newest version" in named.stderr
    assert f"tfenv.toml asks for {TENSORFLOW}" in named.stderr

    assert tfenv("upgrade", "tqdm>4.0")["changes"] == ["~ tqdm 4.0 -> 5.0"]
    assert read_project(PROJECT).request.packages == ("pandas==2.3.0", "tqdm>4.0", "ipython")
    assert "`tfenv upgrade --tf 2.16`" in cli("upgrade", "tf2.16").stderr
    assert "Did you mean `pandas`" in cli("upgrade", "pandsa").stderr
    assert "`tfenv upgrade --tf " in cli("lock", "--upgrade", "tensorflow").stderr


def test_a_tensorflow_that_does_not_train_is_put_back(locked_project, registry, create, cli):
    made = create()
    publish(registry, "tensorflow", "2.21.0", "numpy>=2")
    before = contents(PROJECT, LOCK, made.lockfile)

    failed = cli("upgrade", "--tf", "2.21")  # the tiny TensorFlow cannot train

    assert (failed.returncode, contents(PROJECT, LOCK, made.lockfile)) == (1, before)
    assert "`--no-verify`" in failed.stderr
    assert made.version_of("tensorflow") == TENSORFLOW
    assert "come from its project" in cli("upgrade", "-n", "study", "--tf", "2.21").stderr

    assert cli("upgrade", "tensorflow==2.21", "--no-verify").returncode == 0
    assert (read_project(PROJECT).request.tensorflow, made.version_of("tensorflow")) == ("2.21", "2.21.0")
    assert not create().installed


def test_an_environment_outside_a_project_moves_too(environment, registry, tfenv):
    publish(registry, "tensorflow", "2.21.0", "numpy>=2")
    publish(registry, "pandas", "2.3.0")

    tfenv("upgrade", "pandas", "--tf", "2.21", "--no-verify")

    assert (environment.version_of("tensorflow"), environment.version_of("pandas")) == ("2.21.0", "2.3.0")


def test_a_long_move_warns_first_and_changes_the_python_and_the_format(registry, tfenv, cli):
    registry.wheel("tensorflow", "2.8.4")
    registry.wheel("tensorflow", "2.16.2")
    registry.conda("python", "3.8.1")
    registry.conda("python", "3.9.1")
    registry.conda("setuptools", "80.0", "python")
    registry.conda("pip", "26.0", "python")
    PROJECT.write_text('tf = "2.8"\npython = "3.8"\ndevice = "cpu"\nplatforms = ["linux-64"]\n')
    (old_lock,) = map(Path, tfenv("lock")["files"])
    before = contents(PROJECT, old_lock)

    preview = cli("upgrade", "--tf", "tf2.16", "--dry-run")
    assert (contents(PROJECT, old_lock), LOCK.exists()) == (before, False)
    assert preview.stderr.index("TF_USE_LEGACY_KERAS") < preview.stderr.index("~ tensorflow 2.8.4 -> 2.16.2")
    assert "Python moves to 3.9" in preview.stderr

    tfenv("upgrade", "--tf", "tf2.16")
    assert (old_lock.name, old_lock.exists()) == ("conda-lock.yml", False)
    assert (read_lock(LOCK).request.tensorflow, read_lock(LOCK).request.python) == ("2.16", "3.9")
    assert cli("lock", "--check").returncode == 0

    old_lock.write_bytes(before[old_lock])  # a kill just before the last step leaves this file behind
    assert cli("export").stderr.count("older") == 0
    assert "conda-lock.yml is out of date, and the project no longer uses it" in cli("add", "tqdm").stderr
    old_lock.unlink()

    PROJECT.write_text(PROJECT.read_text().replace("2.16", "2.8"))
    assert "`tf.keras` is Keras 2" in cli("lock").stderr


def test_latest_is_written_as_a_series(locked_project, tfenv):
    assert tfenv("upgrade", "--tf", "latest")["changes"] == []
    assert read_project(PROJECT).request.tensorflow == "2.22"


def test_a_limit_that_rules_out_the_release_can_change_in_the_same_command(registry, tfenv, cli):
    registry.wheel("tensorflow", "2.16.2", "numpy<2")
    publish(registry, "numpy", "1.26.4")
    PROJECT.write_text('tf = "2.22"\npython = "3.11"\ndevice = "cpu"\npackages = ["numpy==2.1.0"]\n')

    assert "tfenv upgrade --tf 2.16 numpy==VERSION" in cli("upgrade", "--tf", "2.16").stderr
    tfenv("upgrade", "--tf", "2.16", "numpy")

    assert read_project(PROJECT).request.packages == ("numpy==1.26.4",)


def test_upgrading_what_was_added_to_one_environment_leaves_it_up_to_date(
    locked_project, registry, create, tfenv
):
    made = create()
    tfenv("add", "--name", "study", "tqdm")
    publish(registry, "tqdm", "5.0")

    tfenv("upgrade", "--name", "study", "tqdm")

    assert (made.version_of("tqdm"), tfenv("info")["up_to_date"]) == ("5.0", True)


def test_the_kernel_shows_the_new_tensorflow_and_the_name_is_explained(registry, create, cli):
    made = create(*FLAGS, "--jupyter")
    publish(registry, "tensorflow", "2.21.0", "numpy>=2")

    done = cli("upgrade", "--tf", "2.21", "--no-verify")

    assert "tf2.22-cpu keeps its name" in done.stderr
    (kernel,) = find_kernels_of(made.prefix)
    assert kernel.display_name.startswith("TensorFlow 2.21.0 ")


def test_a_plain_upgrade_names_the_command_that_moves_a_range(cli):
    write_project("tqdm<5")
    assert "tqdm>4.0" in cli("upgrade").stderr


def test_a_preferred_date_stays_for_a_named_upgrade_and_goes_with_an_upgrade_of_all(registry, tfenv, cli):
    write_project("plot", "font")
    PROJECT.write_text(f"prefer-date = 2020-06-01\n{PROJECT.read_text()}")
    for name in ("plot", "font"):
        registry.wheel(name, "1.0")
        registry.wheel(name, "2.0", day="2024-01-01")
    tfenv("lock")
    assert "versions of 2020-06-01, or the first later one that fits: tfenv.toml asks" in " ".join(
        tfenv("plan")["reasons"]
    )

    assert tfenv("upgrade", "plot")["changes"] == ["~ plot 1.0 -> 2.0"]
    assert "prefer-date" in PROJECT.read_text()

    everything = cli("upgrade")
    assert "~ font 1.0 -> 2.0" in everything.stderr
    assert "no longer prefers the packages of 2020-06-01" in everything.stderr
    assert "prefer-date" not in PROJECT.read_text()

"""Every command keeps what a GPU project's CPU environment has: groups, folders and its own packages."""

from pathlib import Path

from tests.unit.workflows.test_create_cpu_form import gpu_project
from tests.unit.workflows.toys import LOCK, publish, write_local_package

__all__ = ["gpu_project"]


def test_nothing_is_lost_and_no_cuda_comes_in(gpu_project, registry, create, tfenv):
    write_local_package("code", "lab")
    publish(registry, "sphinx", "1.0")
    made = create("--device", "cpu")
    tfenv("add", "--group", "docs", "sphinx", "code/")
    tfenv("add", "--name", made.name, "tqdm")

    tfenv("kernel")
    tfenv("upgrade", "pandas")
    assert made.version_of("pandas") == "2.3.0"
    tfenv("uninstall", "pandas")
    tfenv("repair", "--update", "--no-verify")
    tfenv("repair", "--no-verify")

    versions = [made.version_of(name) for name in ("lab", "sphinx", "tqdm", "ipykernel", "pandas")]
    assert versions == ["code", "1.0", "4.0", "6.0", None]
    assert ("nvidia" in made.lockfile.read_text(), "tqdm" in LOCK.read_text()) == (False, False)
    assert tfenv("info")["up_to_date"]
    assert not create("--device", "cpu").installed

    tfenv("export", "--output", "team.txt")
    tfenv("export", made.name, "--output", "mine.txt")
    team, mine = Path("team.txt").read_text(), Path("mine.txt").read_text()
    assert ("nvidia" in team, "sphinx" in team, "nvidia" in mine, "sphinx" in mine) == (
        True,
        False,
        False,
        True,
    )

"""`tfenv remove` deletes an environment, and nothing of the user's without consent."""

from dataclasses import replace

from tests.unit.workflows.toys import LOCK, contents, write_project
from tfenv import store
from tfenv.lock.model import Package
from tfenv.workflows.steps import user_additions
from tfenv.workflows.steps.resolved_lock import ResolvedLock


def test_the_environment_goes_and_the_project_stays(locked_project, create, tfenv):
    made = create()
    before = contents(locked_project, LOCK)

    answer = tfenv("remove", "study")

    assert answer["name"] == "study"
    assert not made.prefix.exists()
    assert tfenv("list")["environments"] == []
    assert contents(locked_project, LOCK) == before


def test_a_file_of_the_user_is_deleted_only_with_consent(environment, cli, tfenv):
    notes = environment.leave_notes()

    refused = cli("remove", "toy")
    assert refused.returncode == 2
    assert "notes.txt" in refused.stderr
    assert notes.exists()

    tfenv("remove", "toy", "--yes")
    assert not environment.prefix.exists()


def test_the_name_of_a_package_leads_to_uninstall(environment, cli):
    assert "`tfenv uninstall pandas --name toy`" in cli("remove", "pandas").stderr
    write_project("seaborn>=0.12")
    refused = cli("remove", "Seaborn")
    assert (refused.returncode, "`tfenv uninstall Seaborn`" in refused.stderr) == (2, True)
    assert "Did you mean `toy`?" in cli("remove", "toys").stderr


def test_packages_are_compared_by_their_kind_and_their_normalised_name(environment, monkeypatch):
    made = store.find_environment("toy")
    own = ResolvedLock.from_environment(made)
    conda = tuple(Package("conda", name, "1", "") for name in ("_openmp_mutex", "graphviz"))
    platform_lock = replace(own.platform_lock, packages=conda)
    new = replace(own, lock=replace(own.lock, platforms=(platform_lock,)))
    installed = {("conda", "_openmp_mutex"): "1", ("conda", "graphviz"): "1", ("pip", "graphviz"): "0.20"}
    monkeypatch.setattr(user_additions, "read_installed_versions", lambda _prefix: installed)

    assert user_additions.find_user_additions(made, new) == ["package graphviz 0.20"]

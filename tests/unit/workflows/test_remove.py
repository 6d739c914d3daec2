"""`tfenv remove` deletes an environment, and nothing of the user's without consent."""

from tests.unit.workflows.toys import LOCK, contents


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

"""An environment works until its successor is ready, and replacing it harms nothing else."""

import pytest

from tests.unit.workflows.toys import FLAGS


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(["repair", "toy", "--no-verify"], id="repair"),
        pytest.param(["create", *FLAGS, "--name", "toy", "--force", "--no-verify"], id="create"),
    ],
)
def test_the_old_environment_works_during_every_download(
    environment, registry, tfenv, monkeypatch, tmp_path, words
):
    monkeypatch.setenv("TFENV_CACHE_DIR", str(tmp_path / "empty-cache"))
    pandas = environment.folder_of("pandas")
    answer, was_in_place = registry.answer, []

    def look_and_answer(address, authorization):
        if address.endswith(".whl"):
            was_in_place.append(pandas.is_dir() and (environment.prefix / ".tfenv" / "ready").exists())
        return answer(address, authorization)

    monkeypatch.setattr(registry, "answer", look_and_answer)
    tfenv(*words)
    assert set(was_in_place) == {True}

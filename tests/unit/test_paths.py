from concurrent.futures import ThreadPoolExecutor

from tfenv.util.paths import team_data_dir, using_team_data


def test_a_projects_data_applies_in_every_thread_until_the_block_ends(tmp_path, monkeypatch):
    monkeypatch.delenv("TFENV_MATRIX_DIR", raising=False)
    with using_team_data(tmp_path), using_team_data(None), ThreadPoolExecutor() as pool:
        assert pool.submit(team_data_dir).result() == tmp_path
    assert team_data_dir() is None


def test_the_variable_wins_over_a_projects_data(tmp_path, monkeypatch):
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path / "chosen"))
    with using_team_data(tmp_path):
        assert team_data_dir() == tmp_path / "chosen"

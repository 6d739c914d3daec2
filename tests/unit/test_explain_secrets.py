"""`explain` does not repeat the passwords in a log."""

import pytest

from tfenv.diagnose.explain import explain_log

SECRET = "hunter22"
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 1, in <module>\n    main()\n'
NO_VERSION = "ERROR: Could not find a version that satisfies the requirement tensorflow==1.15"


@pytest.mark.parametrize(
    "log",
    [
        f"{NO_VERSION} (from https://ada:{SECRET}@packages.example/simple)",
        f"{TRACEBACK}LabError: cannot reach postgres://ada:{SECRET}@db.example/runs",
        f"{TRACEBACK}LabError: refused https://data.example/a.zip?token={SECRET}",
        f"{TRACEBACK}LabError: refused host=db password={SECRET}",
        f"{TRACEBACK}LabError: refused {{'api_key': 'my {SECRET}'}}",
        f"{TRACEBACK}LabError: refused Authorization: Bearer {SECRET}",
        pytest.param(
            f"{NO_VERSION} (from https://ada:{SECRET * 70}@packages.example)", id="cut-before-the-at"
        ),
    ],
)
def test_a_secret_is_masked_in_text_and_in_json(cli, tmp_path, log):
    (tmp_path / "log").write_text(log + "\n")
    for flags in ((), ("--json",)):
        shown = cli("explain", tmp_path / "log", *flags).stdout
        assert "****" in shown
        assert SECRET not in shown


def test_a_token_of_text_is_no_secret():
    line = "LabError: unknown token: dog, with pad_token='<pad>'"
    assert explain_log([f"{TRACEBACK}{line}\n"]).findings[0].evidence == line

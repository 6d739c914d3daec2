"""Text is wrapped and coloured in a terminal, and nowhere else."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.screens import pretend_terminal
from tfenv.cli import output
from tfenv.cli.colours import colour_line
from tfenv.cli.wrapping import measure, wrap_line
from tfenv.progress import format_count

LONG_ERROR = "error: " + "one more word " * 10 + "end"
RED, GREEN, YELLOW, CYAN = (f"\x1b[1;{number}m" for number in (31, 32, 33, 36))


@pytest.mark.parametrize(
    ("lead", "indent"),
    [("", 0), ("  ", 2), ("  - ", 4), ("warning: ", 9), ("  fix:  ", 8), ("passed  import  ", 16)],
)
def test_later_rows_start_under_the_text(lead, indent):
    first, second = wrap_line(f"{lead}{'a' * 20} {'b' * 20}", 40)
    assert (first, second) == (lead + "a" * 20, " " * indent + "b" * 20)


@pytest.mark.parametrize(
    "whole",
    [
        "`tfenv create --tf 2.8 --device gpu --with pandas`",
        "https://example.org/a-long-address/with-hyphens-in-it",
        "/Users/ada/Library/Application Support/tfenv/envs/thesis",
        r"C:\Users\Ada King Lovelace\AppData\Local\tfenv",
        r"C:\Program Files (x86)\NVIDIA GPU Computing Toolkit\CUDA",
        '"RTX 3060 Ti"',
        "1.3 GB",
    ],
)
def test_what_must_be_copied_is_never_broken(whole):
    for width in range(10, 100):
        assert any(whole in row for row in wrap_line(f"hint: Look at ({whole}), and try again.", width))


@pytest.mark.parametrize(
    "command",
    ["tfenv init --tf 2.8 --with pandas --from .", "'/my env/bin/python' -m pip install numpy==1.23.5"],
)
@pytest.mark.parametrize("lead", ["", "  ", "Run a script  "])
def test_a_command_on_its_own_line_is_never_broken(lead, command):
    assert wrap_line(lead + command, 30) == [lead + command]


@pytest.mark.parametrize(
    "line", ["tfenv found no known problem in this log.", "error: tfenv has made none yet"]
)
def test_a_sentence_about_tfenv_is_not_taken_for_a_command(line):
    assert max(map(len, wrap_line(line, 28))) <= 28


def test_a_path_that_is_too_long_for_its_column_moves_to_the_left():
    path = "/home/ada/.local/share/tfenv/envs/thesis"
    assert wrap_line(f"thesis  2.8.4  {path}", 45) == ["thesis  2.8.4", f"  {path}"]


def test_wide_letters_count_twice():
    assert wrap_line("論文 論文 論文", 10) == ["論文 論文", "  論文"]
    assert output.format_table(["論文", "x"], [["a", "y"]]) == "論文  x\na     y"


@given(st.text("ab `'\"/\\:.-論", max_size=200), st.integers(1, 100))
def test_wrapping_changes_nothing_but_spaces(line, width):
    assert "".join(wrap_line(line, width)).replace(" ", "") == line.replace(" ", "")


@given(st.lists(st.text("abc論", min_size=1, max_size=8), max_size=40), st.integers(30, 100))
def test_plain_words_always_fit(words, width):
    assert all(measure(row) <= width for row in wrap_line(f"hint: {' '.join(words)}", width))


@pytest.mark.parametrize(
    ("line", "coloured"),
    [
        ("error: No", f"{RED}error"),
        ("warning: Old", f"{YELLOW}warning"),
        ("hint: Try", f"{CYAN}hint"),
        ("  fix:  Try", f"{CYAN}fix"),
        ("gpu-trained: Yes", f"{GREEN}gpu-trained"),
        ("gpu-unproven: Maybe", f"{YELLOW}gpu-unproven"),
        ("failed: No", f"{RED}failed"),
        ("passed  import        1.0 s  2.8.4", f"{GREEN}passed"),
        ("warning xla           1.0 s  wrong", f"{YELLOW}warning"),
        ("node1: failed  import        1.0 s  crash", f"node1: {RED}failed"),
        ("node1  cpu-trained  Yes", f"node1  {GREEN}cpu-trained"),
    ],
)
def test_results_and_labels_have_their_colour(line, coloured):
    assert coloured in colour_line(line)
    assert re.sub(r"\x1b\[[\d;]+m", "", colour_line(line)) == line


@pytest.mark.parametrize("line", ["The import failed: no module.", "failed to start", "passed on to pip"])
def test_the_same_words_in_a_sentence_have_none(line):
    assert colour_line(line) == line


@pytest.mark.parametrize("terminal", ["stdout", "stderr"])
def test_each_stream_is_judged_by_itself(capsys, monkeypatch, terminal):
    pretend_terminal(monkeypatch, terminal, colour=True)
    output.print_result(LONG_ERROR)
    output.print_message(LONG_ERROR)
    printed = dict(zip(("stdout", "stderr"), capsys.readouterr(), strict=True))
    shown = printed.pop(terminal)
    assert (shown.startswith(RED), shown.count("\n")) == (True, 2)
    assert list(printed.values()) == [f"{LONG_ERROR}\n"]


@pytest.mark.parametrize(("name", "value"), [("NO_COLOR", "1"), ("TERM", "dumb")])
def test_colour_can_be_turned_off_and_wrapping_stays(capsys, monkeypatch, name, value):
    pretend_terminal(monkeypatch, colour=True)
    monkeypatch.setenv(name, value)
    output.print_message(LONG_ERROR)
    shown = capsys.readouterr().err
    assert ("\x1b" in shown, shown.count("\n")) == (False, 2)


def test_text_for_programs_is_untouched_even_in_a_terminal(capsys, monkeypatch):
    pretend_terminal(monkeypatch, colour=True)
    output.print_json([LONG_ERROR])
    assert json.loads(capsys.readouterr().out) == [LONG_ERROR]
    output.print_verbatim(LONG_ERROR)
    output.print_log(LONG_ERROR)
    assert tuple(capsys.readouterr()) == (f"{LONG_ERROR}\n", f"{LONG_ERROR}\n")


def test_counts_have_the_right_plural():
    assert [format_count(count, "file") for count in (0, 1, 2)] == ["0 files", "1 file", "2 files"]
    assert format_count(2, "library", "libraries") == "2 libraries"

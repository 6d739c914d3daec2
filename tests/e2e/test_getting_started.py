"""This test follows the week of the getting-started guide, and runs its commands as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tfenv.util.files import delete_tree

GUIDE = Path(__file__).parents[2] / "docs" / "getting-started.md"
# A block of code, after the words "Save this as `NAME`:" if it is a file's content.
BLOCK = re.compile(r"(?:Save this as `(?P<file>[^`]+)`:\n\n)?```(?P<language>\w+)\n(?P<text>.*?)```", re.S)
GIT_IDENTITY = {
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}


class Reader:
    """Someone who types the guide's commands into one shell, and compares what they print with the guide."""

    def __init__(self, folder, variables):
        self.folder = folder
        self.variables = variables
        self.screen = ""  # what the last block of commands printed

    def follow(self, block):
        if block["file"]:
            self.save(block["file"], block["text"])
        elif block["language"] == "sh":
            self.screen = "".join(self.type(line) for line in block["text"].splitlines())
        else:
            assert block["language"] == "text"
            self.expect(block["text"])

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def type(self, line):
        if line.startswith("cd "):
            self.folder = (self.folder / line.removeprefix("cd ")).resolve()
            return ""
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(f"$ {line}\n{done.stdout}")  # pytest shows the whole week after a failure
        should_fail = line.endswith("# this command fails")
        assert (done.returncode != 0) == should_fail, line
        return done.stdout

    def expect(self, text):
        """Check that the last commands printed this. Lines may break elsewhere, and `...` stands for more."""
        screen = " ".join(self.screen.split())
        for part in text.split("..."):
            assert " ".join(part.split()) in screen


@pytest.mark.extended
@pytest.mark.skipif(sys.platform != "linux", reason="other systems lack some of these releases")
def test_the_week_in_the_guide_works_as_written(tfenv_variables, tmp_path):
    guide = GUIDE.read_text(encoding="utf-8")
    week = guide.partition("\n## A week with one project\n")[2].partition("\n## ")[0]
    variables = {
        **tfenv_variables,
        **GIT_IDENTITY,
        "TFENV_HOME": str(tmp_path / "home"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    reader = Reader(tmp_path, variables)
    try:
        for block in BLOCK.finditer(week):
            reader.follow(block)

        # The guide cannot show that nothing was lost, or left behind, on the way.
        reader.type("tfenv lock --check")
        reader.type("tfenv run python -c 'import digits, tqdm, colorama, humanize, pytest'")
        reader.type("tfenv run python -m pip check")
        assert "No module named" in reader.type("tfenv run python -c 'import tabulate' # this command fails")
        assert not list((tmp_path / "home").rglob("bin/ffmpeg"))
        assert reader.type("tfenv run python -c pass") == ""
        assert reader.type("git status --short").split() == ["M", "pylock.toml", "M", "tfenv.toml"]
    finally:
        delete_tree(tmp_path / "home")

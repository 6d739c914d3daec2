"""These tests run Windows programs: directly on Windows, and through Wine elsewhere."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ON_WINDOWS = sys.platform == "win32"
if not ON_WINDOWS:
    from scripts import wine_setup


class Windows:
    python = sys.executable if ON_WINDOWS else "python"

    def run(self, *words, env=None, cwd=Path(__file__).parents[2]):
        if not ON_WINDOWS:
            return wine_setup.run_in_wine(*words, env=env, cwd=cwd)
        variables = {**os.environ, **(env or {})}
        return subprocess.run(words, env=variables, cwd=cwd, capture_output=True, text=True, errors="replace")

    def tfenv(self, *words, **options):
        return self.run(self.python, "-m", "tfenv", *words, **options)

    def first_on_path(self, folder):
        return {"PATH": f"{folder};{os.environ['PATH']}"} if ON_WINDOWS else {"WINEPATH": folder}

    def local(self, path):
        """The path by which this process reaches a Windows path."""
        return Path(path) if ON_WINDOWS else wine_setup.linux_path(path)


@dataclass(frozen=True)
class Created:
    name: str
    exit_code: int
    prefix: str
    python: str
    report: dict


@pytest.fixture(scope="session")
def windows():
    if not ON_WINDOWS:
        wine_setup.set_up()
    return Windows()


@pytest.fixture(scope="session")
def create(windows):
    """Build TensorFlow 2.8 once for each name, in the default folder under the user's own."""
    made = {}

    def build(name, *words):
        if name not in made:
            windows.tfenv("remove", name, "--yes")  # left by a run that was cut short
            done = windows.tfenv("create", "--tf", "2.8", "--name", name, "--json", *words)
            result = json.loads(done.stdout or "{}")
            assert "report" in result, done.stderr
            made[name] = Created(
                name, done.returncode, result["prefix"], result["interpreter"], result["report"]
            )
        return made[name]

    yield build
    for environment in made.values():
        done = windows.tfenv("remove", environment.name)
        assert done.returncode == 0, done.stderr
        assert not windows.local(environment.prefix).exists()


@pytest.fixture
def gpu(create):
    return create("test-gpu", "--device", "gpu")

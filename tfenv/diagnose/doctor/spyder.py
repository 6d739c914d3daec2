"""This module reads which interpreter Spyder's settings select."""

import configparser
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfenv.diagnose.doctor.selection import InterpreterSelection
from tfenv.errors import BadRequest
from tfenv.util.text import read_text


def read_spyder_selections(project_dir: Path) -> Iterator[InterpreterSelection]:
    """Yield Spyder's interpreter if Spyder has opened this project. It has one setting for all projects."""
    if not (project_dir / ".spyproject").is_dir():
        return
    folder = _settings_folder()
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    for name in ("spyder.ini", "transient.ini"):
        with suppress(BadRequest, configparser.Error, AttributeError):
            parser.read_string(read_text(folder / name))
    if not parser.has_section("main_interpreter"):
        return

    section = parser["main_interpreter"]
    settings_file = folder / "spyder.ini"
    if str(section.get("default", "True")) == "True":
        yield InterpreterSelection("spyder", settings_file, "Spyder's own Python", is_path=False)
        return
    interpreter = section.get("custom_interpreter") or section.get("executable")
    if interpreter:
        yield InterpreterSelection("spyder", settings_file, str(interpreter))


def _settings_folder() -> Path:
    if sys.platform == "linux":
        config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config_home, "spyder-py3", "config")
    return Path.home() / ".spyder-py3" / "config"

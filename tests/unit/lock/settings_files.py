"""Helpers that write the settings files of pip, uv and conda."""

import os
from pathlib import Path

MIRROR = "https://packages.example/mirror"
PIP = ".config/pip/pip.ini" if os.name == "nt" else ".config/pip/pip.conf"
UV, CONDA = ".config/uv/uv.toml", ".condarc"


def save(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def with_login(url, login):
    return url.replace("://", f"://{login}@")

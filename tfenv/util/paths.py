"""Where tfenv keeps its environments and downloads, and where its own data ships."""

import os
from pathlib import Path

import platformdirs

import tfenv

_PACKAGE = Path(tfenv.__file__).parent


def home_dir() -> Path:
    return _from_variable("TFENV_HOME") or platformdirs.user_data_path("tfenv", appauthor=False)


def cache_dir() -> Path:
    return _from_variable("TFENV_CACHE_DIR") or platformdirs.user_cache_path("tfenv", appauthor=False)


def team_data_dir() -> Path | None:
    """A folder whose own `matrices/` and `recipes/` add to the shipped ones, or override them."""
    return _from_variable("TFENV_MATRIX_DIR")


def shipped_data_dir() -> Path:
    """The folder that holds `matrices/` and `recipes/`: the package, or the checkout round it."""
    return _PACKAGE if (_PACKAGE / "matrices").is_dir() else _PACKAGE.parent


def _from_variable(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else None

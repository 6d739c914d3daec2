"""What editors need, from `recipes/editors.toml`."""

from typing import Any

from tfenv.files import read_toml
from tfenv.paths import shipped_data_dir


def editors_recipe() -> dict[str, Any]:
    return read_toml(shipped_data_dir() / "recipes" / "editors.toml", hint="Install tfenv again.")

"""What editors need, from `recipes/editors.toml`."""

from typing import Any

from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir


def editors_recipe() -> dict[str, Any]:
    return read_toml(shipped_data_dir() / "recipes" / "editors.toml", hint="Install tfenv again.")

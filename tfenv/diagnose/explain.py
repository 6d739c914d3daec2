"""From a log to its findings, likeliest cause first."""

from tfenv.diagnose.catalog import load_recipes
from tfenv.diagnose.exit_codes import decode_exit, describe_exit
from tfenv.diagnose.model import Finding


def explain_text(text: str, *, exit_code: int | None = None) -> list[Finding]:
    known = None if exit_code is None else decode_exit(exit_code)
    recipes = [recipe for recipe in load_recipes().values() if known and known.name in recipe.exits]
    return [recipe.worded(describe_exit(exit_code or 0), {}) for recipe in recipes]

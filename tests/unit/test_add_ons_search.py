"""The search of `make add-ons`, with made-up trials in place of installs, and the files that it writes."""

from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix import load_matrix
from tfenv.matrix.records import AddOnNeeds

ROOT = Path(__file__).parents[2]
SERIES = Version("2.16")
GUESSES = [Version("3"), Version("2"), Version("1")]


def make_fix(script, error, **needs):
    return script("add_ons_search").Fix(error, (), SpecifierSet(), AddOnNeeds(**needs))


def test_the_search_keeps_only_the_fixes_that_help_the_version_that_works(script):
    def run_trial(ceiling, needs):
        if ceiling == Version("3"):
            error = "no Model" if needs.caps else "bad onnx"
        else:
            error = "" if needs.packages else "no tf_keras"
        return script("add_ons_trial").Trial(ceiling, error)

    fixes = [
        make_fix(script, "onnx", caps=("onnx<1",)),
        make_fix(script, "keras", variables=("USELESS=1",)),
        make_fix(script, "keras", packages=("tf-keras",)),
    ]
    result = script("add_ons_search").search("lab", SERIES, GUESSES, fixes, run_trial)
    assert (result.version, result.needs) == (Version("2"), AddOnNeeds(packages=("tf-keras",)))
    assert result.failures == {Version("3"): "no Model"}


def test_the_search_skips_what_the_resolver_passed_over(script):
    ceilings = []

    def run_trial(ceiling, _needs):
        ceilings.append(ceiling)
        return script("add_ons_trial").Trial(min(ceiling, Version("1.5")), "broken")

    result = script("add_ons_search").search("lab", SERIES, GUESSES, [], run_trial)
    assert (result.version, ceilings) == (None, [Version("3"), Version("1")])


def test_the_shipped_files_are_as_the_script_writes_them(script, tmp_path):
    stored = ROOT / "matrices" / "add-ons.toml"
    results, histories = script("add_ons_results").read_results(stored)
    script("add_ons_results").write_results(tmp_path / "again.toml", results, histories)
    assert (tmp_path / "again.toml").read_text(encoding="utf-8") == stored.read_text(encoding="utf-8")

    page = (ROOT / "docs" / "guides" / "other-packages.md").read_text(encoding="utf-8")
    series = script("add_ons").read_setup(load_matrix()).series
    assert script("add_ons_table").replace_table(page, results, series) == page

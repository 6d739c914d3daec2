"""In CI, a skipped test fails the run unless it is listed with its reason."""

import tomli

from tests import skips

TESTS = """
import pytest

def test_listed():
    pytest.skip("it is for Windows")

def test_listed_for_another_reason():
    pytest.skip("needs micromamba")

@pytest.mark.skipif(True, reason="it is for Windows")
def test_unlisted():
    pass

@pytest.mark.xfail(strict=True)
def test_expected_failure():
    assert False
"""


def test_only_a_listed_skip_passes_a_strict_run(pytester, monkeypatch):
    listed = pytester.path / "allowed.toml"
    listed.write_text('[[skip]]\ntests = "test_some.py::test_listed"\nreason = "it is for Windows"')
    monkeypatch.setattr(skips, "ALLOWED_SKIPS", listed)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(test_some=TESTS, test_whole="import pytest\npytest.importorskip('no_such_module')")

    relaxed = pytester.runpytest_inprocess(plugins=[skips])
    strict = pytester.runpytest_inprocess(
        "--strict-skips", "--continue-on-collection-errors", plugins=[skips]
    )

    relaxed.assert_outcomes(skipped=4, xfailed=1)
    strict.assert_outcomes(skipped=1, xfailed=1, failed=1, errors=2)
    strict.stdout.fnmatch_lines(["This test was skipped: needs micromamba"])


def test_each_listed_skip_names_tests_that_exist():
    checkout = skips.ALLOWED_SKIPS.parents[1]
    for entry in tomli.loads(skips.ALLOWED_SKIPS.read_text(encoding="utf-8"))["skip"]:
        path, _, name = entry["tests"].partition("::")
        assert name in (checkout / path).read_text(encoding="utf-8")

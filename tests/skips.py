"""This pytest plugin adds `--strict-skips`, with which a skipped test fails unless its reason is listed.

CI passes that flag, so that a missing program cannot quietly turn tests off.
"""

from pathlib import Path

import pytest
import tomli

ALLOWED_SKIPS = Path(__file__).with_name("allowed_skips.toml")


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips", action="store_true", help=f"Fail a skipped test that {ALLOWED_SKIPS.name} lacks."
    )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    return _fail_if_unlisted(report, item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    """A whole file can be skipped while it is imported."""
    report = yield
    return _fail_if_unlisted(report, collector.config)


def _fail_if_unlisted(report, config):
    is_expected_failure = hasattr(report, "wasxfail")  # pytest counts these as skipped too
    if not config.getoption("--strict-skips") or not report.skipped or is_expected_failure:
        return report
    _path, _line, message = report.longrepr
    reason = message.removeprefix("Skipped: ")
    if not is_allowed(report.nodeid, reason):
        report.outcome = "failed"
        report.longrepr = (
            f"This test was skipped: {reason}\n"
            f"Install what it needs in .ci/run, or list it with that reason in tests/{ALLOWED_SKIPS.name}."
        )
    return report


def is_allowed(test_id, reason):
    entries = tomli.loads(ALLOWED_SKIPS.read_text(encoding="utf-8"))["skip"]
    return any(test_id.startswith(entry["tests"]) and reason == entry["reason"] for entry in entries)

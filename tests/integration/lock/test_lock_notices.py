"""A lock tells of versions that are far too old, and of packages that will be built from source."""

from datetime import date

import pytest

from tests.unit.lock.stack import LATE, plan_for
from tfenv.lock.solve import solve
from tfenv.progress import Progress
from tfenv.request import Request

pytestmark = pytest.mark.usefixtures("registry")

LINUX_WHEEL = "cp310-cp310-manylinux2014_x86_64"


class Messages(Progress):
    def __init__(self):
        self.notes, self.warnings = [], []
        self.note, self.warn = self.notes.append, self.warnings.append


def messages_of(*packages, platforms=("linux-64",), previous=None, upgrade=False, **dates):
    messages = Messages()
    plans = [
        plan_for(*packages, platform=name, min_os="12.0" if "osx" in name else "2.17") for name in platforms
    ]
    request = Request("2.8", packages=packages, **dates)
    messages.lock = solve(request, plans, messages, previous=previous, upgrade=upgrade)
    return messages


@pytest.fixture
def models(registry):
    """Its newer release needs a TensorFlow that the plan does not have."""
    registry.wheel("models", "1.0", day="2018-01-01")
    registry.wheel("models", "3.0", "tensorflow<2.8", day="2022-01-01")


@pytest.mark.usefixtures("models")
def test_a_fallback_by_years_is_told_once_for_all_platforms():
    assert messages_of("models", platforms=("linux-64", "win-64")).warnings == [
        "models gets 1.0, an old release from 2018, and not 3.0 from 2022. That release probably does not "
        "fit TensorFlow 2.8.4 on Python 3.10. Choose another TensorFlow, or ask for `models==3.0` to see "
        "the conflict."
    ]


@pytest.mark.usefixtures("models")
def test_a_kept_version_is_no_fallback_until_it_is_upgraded():
    first = messages_of("models").lock
    assert messages_of("models", previous=first).warnings == []
    assert len(messages_of("models", previous=first, upgrade=["models"]).warnings) == 1


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("line", "dates"),
    [
        ("models<2", {}),
        ("models", {"as_of": date(2021, 1, 1)}),
        ("models", {"prefer_date": date(2021, 1, 1)}),
    ],
)
def test_an_old_version_that_the_request_calls_for_is_fine(line, dates):
    assert messages_of(line, **dates).warnings == []


@pytest.mark.parametrize(
    "newer", [{"day": LATE}, {"day": "2022-01-01", "python": ">=3.12"}, {"day": "2019-01-01"}]
)
def test_a_release_after_tensorflows_time_or_for_another_python_or_close_in_time_is_not_missed(
    registry, newer
):
    registry.wheel("models", "1.0", day="2018-01-01")
    registry.wheel("models", "3.0", "tensorflow>=2.15", **newer)
    assert messages_of("models").warnings == []


def test_a_recent_version_costs_no_request_of_tfenvs_own(registry):
    registry.wheel("fresh", "1.0", day="2022-01-01")
    messages_of("fresh")
    assert registry.requests.count("/simple/fresh/") == 1


def test_a_pre_release_names_the_package_in_its_way_unless_it_was_asked_for(registry):
    registry.wheel("agents", "1.0", "pandas<2", day="2022-01-01")
    registry.wheel("models", "2.1.0.dev2", day="2021-06-01")
    registry.wheel("models", "3.0", "pandas>=2", day="2022-01-01")
    (warning,) = messages_of("agents", "models").warnings
    assert warning.startswith("models gets 2.1.0.dev2, a pre-release from 2021, and not 3.0 from 2022.")
    assert "does not fit together with agents" in warning
    assert messages_of("agents", "models>=2.1.0.dev1").warnings == []


def test_a_fallback_on_one_platform_names_it_and_the_missing_wheel(registry):
    registry.wheel("fast", "1.0", day="2018-01-01")
    registry.wheel("fast", "2.0", tag=LINUX_WHEEL, day="2022-01-01")
    registry.source("fast", "2.0", day="2022-01-01")
    (warning,) = messages_of("fast", platforms=("linux-64", "win-64")).warnings
    assert warning.startswith("On win-64, fast gets 1.0, an old release from 2018")
    assert "has no wheel for Python 3.10 on win-64" in warning


def test_a_pre_release_is_told_where_the_final_releases_are_for_other_platforms(registry):
    registry.wheel("lite", "0.1a1")
    assert messages_of("lite").warnings == []  # it has never had anything else
    registry.wheel("lite", "0.4", tag=LINUX_WHEEL)
    (warning,) = messages_of("lite", platforms=("osx-arm64",)).warnings
    assert "not 0.4 from 2020. That release is not published for Python 3.10 on osx-arm64." in warning


def test_each_platform_lists_its_source_packages_and_warns_of_a_compiler(registry):
    registry.source("plain", "1.0")
    registry.source("termcolor", "1.1.0")  # TensorFlow's own
    registry.wheel("fast", "1.0", tag=LINUX_WHEEL)
    registry.source("fast", "1.0")
    messages = messages_of("plain", "fast", "termcolor", platforms=("linux-64", "osx-arm64"))
    assert messages.notes == ["On linux-64, plain 1.0 will be built from source."]
    assert messages.warnings == [
        "On osx-arm64, fast 1.0 and plain 1.0 will be built from source. Building fast probably needs a C "
        "compiler. Install one there, or choose versions that have wheels for Python 3.10."
    ]

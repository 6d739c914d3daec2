"""A move between two TensorFlow releases warns of each known break on the way, and of no other."""

import pytest
from packaging.version import Version

from tfenv.matrix.data_files import read_shipped
from tfenv.target import Target
from tfenv.workflows.steps.breaking_changes import describe_breaking_changes


def target(tensorflow, platform="linux-64", device="gpu"):
    return Target(Version(tensorflow), "tensorflow", Version("3.10"), device, "pip", platform)


@pytest.mark.parametrize(
    ("old", "new", "topics"),
    [
        (target("1.15.5"), target("2.0.4"), ["tf.Session"]),
        (target("2.10.1"), target("2.11.1"), ["optimizers.legacy"]),
        (target("2.10.1", "win-64", "cpu"), target("2.11.1", "win-64", "cpu"), ["optimizers.legacy"]),
        (target("2.10.1", "win-64"), target("2.11.1", "win-64", "cpu"), ["optimizers.legacy", "WSL2"]),
        (target("2.15.0"), target("2.15.1"), []),
        (target("2.15.1"), target("2.16.2"), ["tf-keras", "tf.estimator"]),
        (target("2.9.3"), target("2.18.0"), ["tf-keras", "tf.estimator", "NumPy 2"]),
        (target("2.16.2"), target("2.17.0"), []),
        (target("2.18.0"), target("2.15.1"), ["is Keras 2", "must be version 1"]),
    ],
)
def test_the_warnings_between_two_releases(old, new, topics):
    warnings = describe_breaking_changes(old, new)
    for topic, warning in zip(topics, warnings, strict=True):
        assert topic in warning


def test_every_break_has_a_source_and_only_known_keys():
    required_keys = {"since", "upgrade", "source"}
    for change in read_shipped("recipes/breaking-changes.toml")["change"]:
        assert required_keys <= change.keys() <= required_keys | {"until", "gpu_on", "downgrade"}

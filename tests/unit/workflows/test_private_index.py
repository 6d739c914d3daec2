"""A public package never replaces a private one because the private index is down."""

import pytest

from tests.fake_registry import serving
from tests.unit.workflows.toys import FLAGS, publish


@pytest.mark.extended
def test_building_again_needs_the_index_that_the_environment_used(registry, create, cli, monkeypatch):
    publish(registry, "labtools", "1.0")
    with serving() as private:
        publish(private, "labtools", "2.0")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.index)
        made = create(*FLAGS, "--with", "labtools")
        private.faults = [503] * 1000
        refused = cli("create", *FLAGS, "--with", "labtools", "--force", "--no-verify")
    assert "busy or down" in refused.stderr
    assert made.version_of("labtools") == "2.0"

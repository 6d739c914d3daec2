import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.sim_gpu import build

pytest.register_assert_rewrite("tests.plan_properties")
pytest_plugins = ["pytester", "tests.skips"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sim_gpu(tmp_path_factory):
    """The folder of the simulated GPU. One build, with its cache of kernels, serves the whole run."""
    if sys.platform != "linux":
        pytest.skip("the simulated GPU is for Linux")
    return build(tmp_path_factory.mktemp("sim-gpu"))


@pytest.fixture
def script(monkeypatch):
    """Return a function that imports a module of `scripts/` by its name."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    return import_module

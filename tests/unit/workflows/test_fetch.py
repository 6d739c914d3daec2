"""`tfenv cache fetch` in a project gets what a later `create --offline` needs."""

from tests.unit.workflows.test_create_cpu_form import gpu_project

__all__ = ["gpu_project"]


def test_for_the_cpu_it_fetches_the_versions_of_a_gpu_projects_lock(
    empty_cache, gpu_project, registry, tfenv, create
):
    tfenv("cache", "fetch", "--device", "cpu")
    registry.requests.clear()
    assert create("--device", "cpu", "--offline").version_of("pandas") == "2.2.0"
    assert registry.requests == []

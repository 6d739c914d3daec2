"""The online check of an imported project's conda packages, with the real solver and a toy channel."""

import pytest

from tfenv.project.file import find_project


@pytest.fixture
def init_from(cli, tmp_path):
    def run(*lines):
        listed = "".join(f"- {line}\n" for line in ("python=3.10", "tensorflow=2.8", *lines))
        (tmp_path / "environment.yml").write_text(f"dependencies:\n{listed}")
        done = cli("init", "--from", ".", "--device", "cpu", "--platform", "linux-64")
        assert done.returncode == 0, done.stderr
        return find_project(tmp_path).request, " ".join(done.stderr.split())

    return run


def test_a_program_stays_with_conda_though_the_index_has_that_name(registry, init_from):
    registry.conda("tidetool", "2.0")
    registry.wheel("tidetool", "2.0")
    request, _ = init_from("tidetool")
    assert (request.conda_packages, request.packages) == (("tidetool",), ())


def test_plain_python_becomes_a_wheel(registry, init_from):
    registry.conda("gauges", "1.0", "python")
    registry.wheel("gauges", "1.0")
    request, _ = init_from("gauges=1.0")
    assert (request.conda_packages, request.packages) == ((), ("gauges==1.0.*",))


def test_a_package_with_no_wheel_for_this_python_stays_with_conda(registry, init_from):
    registry.conda("box2d-py", "2.3.8", "python")
    registry.wheel("box2d-py", "2.3.8", tag="cp37-cp37m-manylinux1_x86_64")
    request, _ = init_from("box2d-py")
    assert (request.conda_packages, request.packages) == (("box2d-py",), ())


def test_what_the_channel_lacks_is_unpinned_or_dropped(registry, init_from):
    registry.conda("ffmpeg", "6.0")
    request, said = init_from("ffmpeg=3.1", "libtide")
    assert request.conda_packages == ("ffmpeg",)
    assert "dropped libtide: conda-forge has no build" in said

"""The user's conda packages are locked on both back ends, and share one NumPy with TensorFlow."""

import pytest

from tests.unit.lock.stack import by_name, lock_request, versions
from tfenv.errors import BadRequest, TfenvError
from tfenv.request import Group

both_backends = pytest.mark.parametrize("backend", ["conda", "pip"])


@pytest.fixture(autouse=True)
def channel(registry):
    registry.conda("x264", "1.0")
    registry.conda("ffmpeg", "6.0", "x264")
    registry.conda("ffmpeg", "9.0", "python >=3.13")
    for version in ("1.22.4", "1.23.5", "2.0.0"):
        registry.conda("numpy", version, "python")


def test_a_conda_package_stays_until_it_is_upgraded(registry):
    first = lock_request(conda_packages=("ffmpeg",))
    assert versions(first).items() >= {"ffmpeg": "6.0", "x264": "1.0"}.items()
    registry.conda("ffmpeg", "7.0", "x264")
    registry.conda("x264", "2.0")
    assert lock_request(conda_packages=("ffmpeg",), previous=first) == first
    upgraded = lock_request(conda_packages=("ffmpeg",), previous=first, upgrade=["ffmpeg"])
    assert versions(upgraded).items() >= {"ffmpeg": "7.0", "x264": "1.0"}.items()


@both_backends
def test_there_is_one_numpy_and_it_suits_both_sides(registry, backend):
    registry.conda("gdal", "3.6", "python", "numpy >=1.22,<2.0a0")
    registry.conda("gdal", "3.9", "python", "numpy >=2")
    registry.wheel("rasters", "1.0", "GDAL>=3")
    groups = (Group("dev", ("pandas",)),)
    lock = lock_request("rasters", conda_packages=("gdal",), backend=backend, groups=groups)
    (numpy,) = [package for package in lock.platforms[0].packages if package.name == "numpy"]
    assert (numpy.version, numpy.kind) == ("1.23.5", "conda" if backend == "conda" else "wheel")
    assert (by_name(lock)["gdal"].kind, versions(lock)["gdal"]) == ("conda", "3.6")
    assert "numpy==1.23.5" in lock.platforms[0].constraints
    assert not [address for address in registry.requests if "/simple/gdal" in address]


def test_an_old_build_that_would_overwrite_a_library_is_ruled_out(registry):
    registry.conda("python", "3.10.2", "libsqlite >=3.50")
    registry.conda("python", "3.10.3", "libsqlite >=3.54")
    registry.conda("libsqlite", "3.50")
    registry.conda("libsqlite", "3.54")
    registry.conda("sqlite", "3.32")
    registry.conda("sqlite", "3.50", "libsqlite ==3.50")
    registry.conda("proj", "9.0", "sqlite")
    first = lock_request(conda_packages=("x264",))
    found = versions(lock_request(conda_packages=("proj",), previous=first))
    assert (versions(first)["python"], found["python"], found["sqlite"]) == ("3.10.3", "3.10.2", "3.50")


def test_a_conda_package_gives_way_if_the_wheels_cannot(registry):
    registry.conda("numpy", "1.21.0", "python")
    registry.conda("gdal", "3.4", "python", "numpy >=1.19")
    registry.conda("gdal", "3.6", "python", "numpy >=1.22")
    assert versions(lock_request("numpy<1.22", conda_packages=("gdal",)))["gdal"] == "3.4"
    with pytest.raises(BadRequest, match=r"The conda package gdal 3.6 needs numpy>=1.22, which does not fit"):
        lock_request("numpy<1.22", conda_packages=("gdal>=3.6",))


@pytest.mark.parametrize(
    ("spec", "message", "hint"),
    [
        ("fmpeg", "conda-forge has no package named fmpeg for linux-64", "Check the spelling"),
        ("ffmpeg>=9", "ffmpeg >=9 does not fit TensorFlow 2.8.4 with Python 3.10", "`ffmpeg=6.0`"),
        ("tuner", "tuner would bring a second TensorFlow", "as a Python package"),
    ],
)
def test_a_package_that_cannot_be_locked_is_named(registry, spec, message, hint):
    registry.conda("tensorflow", "2.18", "python")
    registry.conda("tuner", "1.0", "tensorflow")
    with pytest.raises(BadRequest, match=message) as refusal:
        lock_request(conda_packages=("x264", spec))
    assert hint in refusal.value.hint


def test_a_package_that_one_platform_lacks_can_be_left_out_there():
    platforms = ("linux-64", "win-64")
    with pytest.raises(BadRequest, match="no package named x264 for win-64") as refusal:
        lock_request(conda_packages=("x264",), platforms=platforms)
    advised = refusal.value.hint.split("`")[1]
    linux, windows = lock_request(conda_packages=(advised,), platforms=platforms).platforms
    assert [package.name for package in linux.conda_packages] == ["python", "x264"]
    assert [package.name for package in windows.conda_packages] == ["python"]


def test_the_pip_back_end_does_not_go_on_without_the_conda_packages(registry):
    registry.token = "unknown"
    with pytest.raises(TfenvError, match="Cannot read the conda-forge channel"):
        lock_request(conda_packages=("ffmpeg",))

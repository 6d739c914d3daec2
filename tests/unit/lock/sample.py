"""What the stored samples of format 1 hold. Later releases must still read those files."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from packaging.version import Version

from tfenv.lock.model import DIRECT, Lock, Package, PlatformLock, sort_packages
from tfenv.request import Request
from tfenv.target import Target

SAMPLES = {
    "conda": Path(__file__).parents[2] / "samples/v1-conda-lock.yml",
    "pip": Path(__file__).parents[2] / "samples/pylock.v1.toml",
}
HOST = "https://packages.example"


def sample_lock(backend):
    request = Request(
        "2.10", device="gpu", platforms=("linux-64", "win-64"), gpus=("RTX 3060",), as_of=date(2022, 12, 20)
    )
    parts = (_part(backend, "linux-64", "manylinux2014_x86_64"), _part(backend, "win-64", "win_amd64"))
    return Lock(replace(request, packages=('kit; os_name != "é"',)), parts)


def _part(backend, platform, tag):
    python = Package(
        "conda",
        "python",
        "3.10.8",
        f"{HOST}/conda-forge/{platform}/python-3.10.8-0_cpython.conda",
        "1a" * 32,
        size=100,
        md5="2b" * 16,
        depends=("openssl >=3,<4", "tzdata"),
        index=f"{HOST}/conda-forge",
    )
    wheel = f"{HOST}/files/tensorflow-2.10.1-cp310-cp310-{tag}.whl"
    packages = [
        python,
        Package("wheel", "tensorflow", "2.10.1", wheel, "3c" * 32, 500, index=f"{HOST}/simple"),
        Package("sdist", "termcolor", "1.10", f"{HOST}/files/termcolor-1.10.tar.gz", "4d" * 32),
        Package("sdist", "kit", "0.1", f"{HOST}/main.zip", "5e" * 32, 7, index=DIRECT, subdirectory="src"),
        Package("git", "lab", "0.2", "ssh://git@packages.example/lab.git", commit="6f" * 20),
    ]
    cuda = {"cuda": Version("11.2"), "cudnn": Version("8.1")}
    target = Target(Version("2.10.1"), "tensorflow", Version("3.10"), "gpu", backend, platform, **cuda)
    return PlatformLock(target, sort_packages(packages), ("tensorflow==2.10.1", "numpy<2"))

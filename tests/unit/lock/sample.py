"""What the stored samples of each format hold. Later releases must still read those files."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from packaging.version import Version

from tfenv.lock.model import DIRECT, Lock, Package, PlatformLock, sort_packages
from tfenv.request import Group, LocalPackage, Request
from tfenv.target import Target

SAMPLES = {
    "conda": Path(__file__).parents[2] / "samples/v1-conda-lock.yml",
    "pip": Path(__file__).parents[2] / "samples/pylock.v1.toml",
}
SAMPLES_V2 = {
    "conda": Path(__file__).parents[2] / "samples/v2-conda-lock.yml",
    "pip": Path(__file__).parents[2] / "samples/pylock.v2.toml",
}
HOST = "https://packages.example"


def sample_lock(backend):
    request = Request(
        "2.10", device="gpu", platforms=("linux-64", "win-64"), gpus=("RTX 3060",), as_of=date(2022, 12, 20)
    )
    parts = (_part(backend, "linux-64", "manylinux2014_x86_64"), _part(backend, "win-64", "win_amd64"))
    return Lock(replace(request, packages=('kit; os_name != "é"',)), parts)


def sample_lock_v2(backend):
    """Return a lock with a conda package, groups and local folders."""
    lock = sample_lock(backend)
    own = LocalPackage(".", "thesis", ("plots",), "7a" * 8)
    request = replace(
        lock.request,
        conda_packages=("ffmpeg>=6",),
        groups=(Group("dev", ("pytest",)), Group("main", ("sphinx",)), Group("empty", ())),
        local_packages=(own, LocalPackage("../our tools", fingerprint="8b" * 8)),
    )
    local_packages = (own, LocalPackage("../our tools", "tools", fingerprint="8b" * 8))
    parts = []
    for part in lock.platforms:
        platform = part.target.platform
        ffmpeg_url = f"{HOST}/conda-forge/{platform}/ffmpeg-6.1-0.conda"
        added = [
            Package("conda", "ffmpeg", "6.1", ffmpeg_url, "9c" * 32, md5="0d" * 16),
            _wheel("pytest", "dev"),
            _wheel("sphinx", "main"),
            _wheel("zipp", "dev", "main"),
            _wheel("colorama", "dev") if platform == "win-64" else _wheel("colorama"),
        ]
        packages = sort_packages([*part.packages, *added])
        parts.append(replace(part, packages=packages, local_packages=local_packages))
    return Lock(request, tuple(parts))


def _wheel(name, *groups):
    return Package(
        "wheel", name, "1.0", f"{HOST}/files/{name}-1.0-py3-none-any.whl", "ab" * 32, groups=groups
    )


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

"""A lock as a Dockerfile or an Apptainer definition. Both run the same steps, and need no other file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tfenv.errors import BadRequest
from tfenv.export import package_lists
from tfenv.export.text import address, describe, heading, joined, word
from tfenv.lock.model import Package, PlatformLock
from tfenv.wiring.wire import LIBDEVICE, OWN_LIBDEVICE, portable_wiring

# From micromamba's makers. Any image will do that has micromamba, glibc and the usual certificates.
BASE_IMAGE = "mambaorg/micromamba:2.3.2"
PREFIX = "/opt/tfenv/env"

_ROOT = "/opt/tfenv"
_PYTHON = f"{PREFIX}/bin/python"
_PIP_INSTALL = f"{_PYTHON} -m pip install --no-cache-dir --disable-pip-version-check --no-index --no-deps"
_DOCKER_PLATFORMS = {"linux-64": "linux/amd64", "linux-aarch64": "linux/arm64"}
_CHECK = f'{_PYTHON} -c "import tensorflow as tf; print(tf.__version__)"'
_PIN = re.compile(r"""[A-Za-z0-9][\w.-]* ?[<>=!~][\w.*+!<>=~,;"'() -]+""")
_IMAGE = re.compile(r"[\w./][\w./:@+-]*")


@dataclass(frozen=True)
class _Step:
    purpose: str
    script: str


def dockerfile(locked: PlatformLock, base_image: str) -> str:
    target = locked.target
    steps = list(_steps(locked))
    lines = heading(
        target,
        f"Build: docker build --platform {_DOCKER_PLATFORMS[target.platform]} -t NAME .  (Docker 23 on)",
        f"Run:   docker run {'--gpus all ' if target.cuda else ''}NAME python train.py",
    )
    lines += [f"FROM {_checked_image(base_image)}", "USER root"]
    for step in (*steps, _Step("Fail the build if TensorFlow does not load.", _CHECK)):
        lines += ["", f"# {step.purpose}", "RUN <<'END_OF_STEP'", "set -eu", step.script, "END_OF_STEP"]
    lines += ["", f"ENV PATH={PREFIX}/bin:$PATH PYTHONNOUSERSITE=1"]
    if target.cuda:
        lines.append("ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility")
    return joined([*lines, "ENTRYPOINT []", 'CMD ["python"]'])


def apptainer_definition(locked: PlatformLock, base_image: str) -> str:
    target = locked.target
    steps = list(_steps(locked))
    is_local = base_image.startswith((".", "/")) or base_image.endswith(".sif")
    lines = heading(
        target,
        "Build: apptainer build NAME.sif THIS_FILE",
        f"Run:   apptainer run {'--nv ' if target.cuda else ''}NAME.sif train.py",
    )
    lines += [f"Bootstrap: {'localimage' if is_local else 'docker'}", f"From: {_checked_image(base_image)}"]
    lines += ["", "%post", "set -eu"]
    for step in steps:
        lines += ["", f"# {step.purpose}", step.script]
    lines += ["", "%environment", f"export PATH={PREFIX}/bin:$PATH"]
    # Apptainer mounts the user's home, whose own packages would win over the lock's.
    lines += ["export PYTHONNOUSERSITE=1", "unset PYTHONHOME"]
    lines += ["", "%runscript", f'exec {_PYTHON} "$@"', "", "%test", _CHECK]
    return joined([*lines, "", "%help", f"{describe(target)}. Its Python is {_PYTHON}."])


def _steps(locked: PlatformLock) -> Iterator[_Step]:
    if locked.target.platform not in _DOCKER_PLATFORMS:
        raise BadRequest(
            f"A container needs a lock for Linux, not for {locked.target.platform}",
            hint="Run `tfenv lock --platform linux-64`, and export that.",
        )
    yield _conda_step(locked)
    yield from _python_steps(locked)
    if wiring := portable_wiring(locked.target):
        yield _wiring_step(locked, wiring)
    constraints = _write(f"{_ROOT}/constraints.txt", joined([_checked_pin(pin) for pin in locked.pins]))
    settings = _write(f"{PREFIX}/pip.conf", f"[install]\nconstraint = {_ROOT}/constraints.txt\n")
    yield _Step("A later `pip install` obeys the stack's pins.", f"{constraints}\n{settings}")


def _conda_step(locked: PlatformLock) -> _Step:
    is_venv = locked.target.backend == "pip"
    prefix = f"{_ROOT}/python" if is_venv else PREFIX
    packages = package_lists.in_conda_order(locked)
    lines = ["@EXPLICIT", *(f"{address(package.url)}#{word(package.sha256)}" for package in packages)]
    script = [
        f"mkdir -p {_ROOT}",
        _write(f"{_ROOT}/conda.txt", joined(lines)),
        f"CONDA_PKGS_DIRS={_ROOT}/mamba/pkgs micromamba create --yes --quiet --root-prefix {_ROOT}/mamba \\",
        f"    --prefix {prefix} --file {_ROOT}/conda.txt",
        f"rm -rf {_ROOT}/mamba",
        *([f"{prefix}/bin/python -m venv {PREFIX}"] if is_venv else []),
    ]
    return _Step("Python and the other conda packages, by address and hash.", "\n".join(script))


def _python_steps(locked: PlatformLock) -> Iterator[_Step]:
    hashed, from_git = package_lists.hashed_packages(locked), package_lists.git_packages(locked)
    wheels = [package for package in hashed if package.kind == "wheel"]
    # The pip that comes with an old Python does not know the newer kinds of wheel.
    groups = {
        "pip": [package for package in wheels if package.name == "pip"],
        "wheels": [package for package in wheels if package.name != "pip"],
    }
    yield _Step(
        "The wheels, by address and hash.",
        "\n".join(_pip_install(name, group, _PIP_INSTALL) for name, group in groups.items() if group),
    )
    # A build fetches its own tools, so these need the index.
    building = _PIP_INSTALL.replace(" --no-index", "") + " --use-pep517"
    if sources := [package for package in hashed if package.kind == "sdist"]:
        purpose = "Source archives. If one needs a compiler, install that before this step."
        yield _Step(purpose, _pip_install("sources", sources, building))
    if from_git:
        git = "command -v git || { apt-get update && apt-get install --yes --no-install-recommends git; }"
        yield _Step("Packages from git, by commit.", f"{git}\n{_pip_install('git', from_git, building)}")


def _pip_install(name: str, packages: list[Package], command: str) -> str:
    lines = [
        package_lists.direct_line(package)
        + ("" if package.kind == "git" else f" {package_lists.hash_option(package)}")
        for package in packages
    ]
    return f"{_write(f'{_ROOT}/{name}.txt', joined(lines))}\n{command} -r {_ROOT}/{name}.txt"


def _wiring_step(locked: PlatformLock, files: dict[str, bytes]) -> _Step:
    site = f"{PREFIX}/lib/python{locked.target.python}/site-packages"
    script = [
        f"if [ -f {PREFIX}/lib/{LIBDEVICE} ]; then",
        f"    install -D -m 644 {PREFIX}/lib/{LIBDEVICE} {site}/{OWN_LIBDEVICE.as_posix()}",
        "fi",
        *(
            _write(f"{site}/{name}", content.decode().replace("\r\n", "\n"))
            for name, content in files.items()
        ),
    ]
    return _Step("`import tensorflow` finds this environment's CUDA, with no activation.", "\n".join(script))


def _write(path: str, text: str) -> str:
    """With its end word in quotes, a here-document is taken letter for letter."""
    return f"cat > {path} <<'END_OF_FILE'\n{text.removesuffix(chr(10))}\nEND_OF_FILE"


def _checked_pin(pin: str) -> str:
    if not _PIN.fullmatch(pin):
        raise BadRequest(
            f"The lock holds {pin[:100]!r}, which cannot be a pin",
            hint="Someone has edited the lock. Write it again with `tfenv lock`.",
        )
    return pin


def _checked_image(image: str) -> str:
    if not _IMAGE.fullmatch(image):
        raise BadRequest(
            f"{image!r} cannot be an image's name", hint=f"Write it as in `--base-image {BASE_IMAGE}`."
        )
    return image

"""Real, installable packages of a few bytes, and locks of them for the Python that runs the tests."""

import hashlib
import io
import json
import os
import random
import subprocess
import sys
import tarfile
import zipfile

import zstandard
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.install.installer import install
from tfenv.lock.model import DIRECT, Lock, Package, PlatformLock, sort_packages
from tfenv.lock.storage import lock_name, write_lock
from tfenv.platforms import current_platform, interpreter_in, site_packages_in
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.target import Target

PYTHON = Version(f"{sys.version_info.major}.{sys.version_info.minor}")

# A build back end with no requirements, so that building asks no index.
_PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
_BACKEND = """
import os, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    {before}
    shutil.copy("ready.bin", os.path.join(wheel_directory, {filename!r}))
    return {filename!r}
"""


class Notes(Progress):
    def __init__(self):
        self.lines = []

    def note(self, text):
        self.lines.append(text)

    warn = note


def noise(size):
    """Bytes that do not compress."""
    return random.Random(size).randbytes(size)


def zip_bytes(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def tar_bytes(files, compression=""):
    """A value that is a tuple, (kind, target), makes a link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mtime = 1_600_000_000
            if isinstance(content, tuple):
                member.type, member.linkname = content
                content = b""
            data = content.encode() if isinstance(content, str) else content
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def wheel_bytes(name, files=None, version="1.0"):
    info = f"{name}-{version}.dist-info"
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    return zip_bytes({f"{name}/__init__.py": f"NAME = {name!r}\n", **metadata, **(files or {})})


def wheel(server, name, files=None, version="1.0"):
    content = wheel_bytes(name, files, version)
    filename = f"{name}-{version}-py3-none-any.whl"
    return served(server, "wheel", canonicalize_name(name), filename, content, version)


def conda_package(server, name, files, suffix=".tar.bz2", placeholder=None):
    paths = [
        {"_path": path, "path_type": "hardlink", "size_in_bytes": len(content)}
        | ({"file_mode": "text", "prefix_placeholder": placeholder} if placeholder else {})
        for path, content in files.items()
    ]
    index = {"name": name, "version": "1.0", "build": "0", "build_number": 0, "subdir": current_platform()}
    info = {
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
    }
    if suffix == ".conda":
        parts = {f"info-{name}-1.0-0.tar.zst": info, f"pkg-{name}-1.0-0.tar.zst": files}
        packed = {part: zstandard.compress(tar_bytes(members)) for part, members in parts.items()}
        content = zip_bytes(packed, zipfile.ZIP_STORED)
    else:
        content = tar_bytes({**info, **files}, "bz2")
    return served(server, "conda", name, f"{name}-1.0-0{suffix}", content)


def source_files(name, before="pass"):
    """A project that runs the statement `before`, and then gives a wheel."""
    backend = _BACKEND.format(before=before, filename=f"{name}-1.0-py3-none-any.whl")
    return {
        "pyproject.toml": _PYPROJECT.encode(),
        "backend.py": backend.encode(),
        "ready.bin": wheel_bytes(name),
    }


def source_package(server, name, before="pass", folder=""):
    files = {f"{name}-1.0/{folder}{path}": content for path, content in source_files(name, before).items()}
    return served(server, "sdist", name, f"{name}-1.0.tar.gz", tar_bytes(files, "gz"))


def served(server, kind, name, filename, content, version="1.0"):
    return Package(
        kind,
        name,
        version,
        server.add(filename, content),
        hashlib.sha256(content).hexdigest(),
        len(content),
        md5=hashlib.md5(content).hexdigest() if kind == "conda" else "",
        index="" if kind == "conda" else DIRECT,
    )


def locked(*packages, backend="pip", pins=(), python=PYTHON, platform=None):
    target = Target(Version("2.15.1"), "tensorflow", python, "cpu", backend, platform or current_platform())
    return PlatformLock(target, sort_packages(packages), pins)


def lock_file(folder, part):
    path = folder / lock_name(part.target.backend)
    write_lock(Lock(Request("2.15", device="cpu"), (part,)), path, overwrite=True)
    return path


def installed(part, prefix, progress=None, offline=False):
    (prefix / ".tfenv").mkdir(parents=True)
    install(part, prefix, progress or Progress(), offline=offline)
    return prefix


def site(prefix):
    return site_packages_in(prefix, PYTHON)


def output_of(prefix, code):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    command = [interpreter_in(prefix), "-X", "utf8", "-c", code]
    return subprocess.check_output(command, encoding="utf-8", env=variables).strip()

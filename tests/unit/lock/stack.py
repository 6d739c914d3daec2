"""A toy TensorFlow, resolved by the real uv and rattler."""

from dataclasses import replace
from datetime import date

from packaging.version import Version

from tfenv.lock.solve import solve
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.target import Target

LATE = "2024-01-01"


class Heard(Progress):
    def __init__(self):
        self.lines = []
        self.note = self.warn = self.lines.append


def stock(registry):
    registry.wheel("tensorflow", "2.8.4", "numpy>=1.20", "gast", "setuptools", "certifi")
    registry.wheel("numpy", "1.21.0")
    registry.wheel("numpy", "1.23.5", day=LATE)
    registry.wheel("numpy", "2.0.0", day=LATE)
    registry.wheel("pandas", "1.5.0", "numpy>=1.20")
    registry.wheel("pandas", "2.2.0", "numpy>=1.22", day=LATE)
    registry.wheel("pandas", "3.0.0", "numpy>=2", day=LATE)
    for name in ("gast", "setuptools", "certifi", "pip"):
        registry.wheel(name, "1.0")
        registry.wheel(name, "2.0", day=LATE)
    for subdir in ("linux-64", "win-64", "osx-arm64"):
        registry.conda("python", "3.10.1", subdir=subdir)
    registry.conda("pip", "1.5", "python", "setuptools", subdir="noarch")
    registry.conda("setuptools", "3.0", "python", subdir="noarch")


def plan_for(*packages, backend="pip", platform="linux-64", min_os="2.17", **changes):
    target = Target(
        Version("2.8.4"), "tensorflow", Version("3.10"), "cpu", backend, platform, min_os=Version(min_os)
    )
    plan = Plan(
        target,
        conda_specs=("python 3.10.*", "pip") if backend == "conda" else (),
        requirements=("tensorflow==2.8.4", "pip"),
        caps=("numpy<1.24",),
        packages=packages,
        era=date(2022, 12, 20),
        always_current=("pip", "certifi"),
    )
    return replace(plan, **changes)


def locked(*packages, previous=None, upgrade=False, as_of=None, progress=None, **changes):
    request = Request("2.8", packages=packages, as_of=as_of)
    plans = [plan_for(*packages, **changes)]
    return solve(request, plans, progress or Progress(), previous=previous, upgrade=upgrade)


def lock_request(*packages, backend="pip", platforms=("linux-64",), project_dir=None, **fields):
    """Lock a request with these fields. `previous` and `upgrade` go to `solve`."""
    options = {key: fields.pop(key) for key in ("previous", "upgrade") if key in fields}
    request = Request("2.8", packages=packages, platforms=platforms, **fields)
    changes = {"conda_specs": ("python 3.10.*",)} if backend == "pip" and request.conda_packages else {}
    plans = [plan_for(*packages, backend=backend, platform=name, **changes) for name in platforms]
    return solve(request, plans, Progress(), project_dir=project_dir, **options)


def by_name(lock):
    return {package.name: package for package in lock.platforms[0].packages}


def versions(lock):
    return {name: package.version for name, package in by_name(lock).items()}

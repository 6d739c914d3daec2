"""Toy TensorFlow, PyTorch and JAX wheels with the real requirements, and locks as an earlier tfenv wrote."""

from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.lock.model import Lock, Package, PlatformLock, sort_packages
from tfenv.lock.storage import read_lock
from tfenv.matrix import load_matrix
from tfenv.matrix.frameworks import load_frameworks
from tfenv.plan.frameworks.pins import lower_bound
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.util.requirement_lines import parse_requirement_name

TORCHES = ("2.0.1", "2.3.1", "2.7.1", "2.10.0", "2.16.0")
JAX = "0.12.1"


def stock_cuda(registry):
    pins = {line for stack in load_matrix().stacks for line in (*stack.pip, stack.compiler) if line}
    for build in load_frameworks().builds:
        needs = [f"{name}{versions}" for name, versions in build.nvidia.items()]
        if build.name == "torch" and str(build.version) in TORCHES:
            registry.wheel("torch", str(build.version), *needs)
            registry.wheel("vision", str(build.version), f"torch=={build.version}")
        elif (build.name, str(build.version), build.cuda) == ("jax", JAX, 12):
            registry.wheel("jax-cuda12-plugin", JAX, *needs)
        else:
            continue
        pins.update(f"{name}=={lower_bound(versions)}" for name, versions in build.nvidia.items())
    for pin in pins:
        registry.wheel(*pin.split("=="))
    registry.wheel("jax", JAX, f"jaxlib=={JAX}", "jax-cuda12-plugin; extra == 'cuda12'")
    registry.wheel("jax", "0.4.21", "jaxlib==0.4.21; extra == 'cpu'")
    for version in (JAX, "0.4.21"):
        registry.wheel("jaxlib", version)
    registry.wheel("detector", "1.0", "vision")
    registry.wheel("sampler", "1.0", "jax[cuda12]")
    registry.wheel("booster", "1.0")
    registry.wheel("booster", "2.0", "nvidia-nccl-cu13")
    for version in ("2.13.1", "2.15.1", "2.18.1", "2.22.0"):
        registry.wheel("tensorflow", version, "wrapt")
    for version in ("1.17.2", "2.5.2"):
        registry.wheel("wrapt", version)
    registry.wheel("tensorboard", "2.22.0")
    for python in ("3.11.1", "3.12.1", "3.14.1"):
        registry.conda("python", python)
    for name, version in (("cudatoolkit", "11.2.2"), ("cudnn", "8.1.0")):
        registry.conda(name, version)


def locked_part(path):
    return read_lock(path).platforms[0]


def versions_in(path):
    return {package.name: package.version for package in locked_part(path).packages}


def earlier_lock(request, **versions):
    """A lock for the request that holds TensorFlow's plain stack and these versions, however ill they fit."""
    platform = (*request.platforms, "linux-64")[0]
    plan = make_plan(replace(request, packages=(), platforms=(platform,)), Host(""), load_matrix())
    held = {
        parse_requirement_name(line): line.partition("==")[2] for line in plan.requirements if "==" in line
    }
    held |= {parse_requirement_name(name): version for name, version in versions.items()}
    packages = [_wheel(name, version) for name, version in held.items()]
    return Lock(request, (PlatformLock(plan.target, sort_packages(packages)),))


def _wheel(name, version):
    filename = f"{name.replace('-', '_')}-{Version(version)}-py3-none-any.whl"
    return Package("wheel", name, version, f"https://packages.example/{filename}", "1a" * 32, 1)


TORCH_ON_CUDA_13 = {"torch": "2.16.0", "nvidia_cudnn_cu13": "9.28.1.4"}


def request_for(tf, *packages, device="gpu", platform="linux-64"):
    return Request(tf, device=device, backend="pip", platforms=(platform,), packages=packages)


def old_lock(tf, *packages, device="gpu", platform="linux-64", **versions):
    sound = {"wrapt": "2.5.2", "tensorboard": "2.22.0", "gast": "1.0"}
    return earlier_lock(
        request_for(tf, "gast", *packages, device=device, platform=platform), **sound | versions
    )

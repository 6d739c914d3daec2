"""Probe runs and installations that are written out by hand, for the checks that read them."""

from dataclasses import replace

from packaging.version import Version

from tfenv.diagnose.build_info import BuildInfo
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.diagnose.verify.verdict import Expectation
from tfenv.host.model import Gpu, Host
from tfenv.install.installed_packages import conda_packages, distributions_in
from tfenv.probe.model import STAGES, ProbeRun, Stage

NO_CARD = Host("linux-64")
RTX_3060 = Host("linux-64", (Gpu("NVIDIA GeForce RTX 3060", Version("8.6")),), "570.86.15", Version("12.8"))
CPU_STACK = Expectation()
GPU_STACK = Expectation(for_gpu=True, cuda=Version("11.2"), cudnn=Version("8.1"))
CUDA_BUILD = BuildInfo(True, Version("11.2"), Version("8"))


def run_on(device, *changed, node=None):
    """Every stage passed on this device, but for those given."""
    gpus = [{"name": "NVIDIA GeForce RTX 3060", "capability": "8.6"}] if device == "GPU" else []
    facts = {
        "interpreter": {"origins": {"tensorflow": "/env/tensorflow/__init__.py"}, "wiring": "absent"},
        "import": {"version": "2.8.4", "built_with_cuda": True},
        "devices": {"gpus": gpus},
        **{
            name: {"device_type": device}
            for name in ("matmul", "convolution", "gradients", "training", "xla")
        },
    }
    stages = {name: Stage(name, "passed", facts=facts.get(name, {})) for name in STAGES}
    for stage in changed:
        stages[stage.name] = replace(stage, facts={**facts.get(stage.name, {}), **stage.facts})
    return ProbeRun(node, tuple(stages.values()))


def raised(stage, output):
    return Stage(
        stage, "failed", detail=output.splitlines()[-1], facts={"error": {"type": "Error"}}, output=output
    )


def add_distribution(site, name, version, *requires, installer="pip", files=()):
    folder = site / f"{name.replace('-', '_')}-{version}.dist-info"
    folder.mkdir(parents=True)
    header = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
    (folder / "METADATA").write_text("\n".join(header), encoding="utf-8")
    (folder / "INSTALLER").write_text(installer, encoding="utf-8")
    (folder / "RECORD").write_text("".join(f"{file},,\n" for file in files), encoding="utf-8")
    return folder


def installation_at(prefix, *outside, build=CUDA_BUILD, user_site=None):
    """A virtual environment whose packages are in `prefix/site`."""
    path = (*outside, prefix / "site")
    return Installation(
        python=prefix / "bin" / "python",
        version=Version("3.10.4"),
        prefix=prefix,
        base_prefix=prefix.parent / "base",
        search_path=path,
        user_site=user_site,
        distributions=tuple(found for folder in path for found in distributions_in(folder)),
        conda=conda_packages(prefix),
        build=build,
    )


def evidence_of(installation, run, expected=CPU_STACK, host=NO_CARD):
    needs = find_tensorflow_needs(installation, installation.tensorflow)
    return Evidence(installation, needs, expected, host, run)

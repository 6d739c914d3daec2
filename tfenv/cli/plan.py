"""`tfenv plan`."""

import textwrap

from tfenv.cli import options
from tfenv.cli.output import emit_json, message, result
from tfenv.host.detect import detect_host
from tfenv.matrix.upstream import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan

_WIDTH = 100


def command(
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.DeviceOption = None,
    backend: options.BackendOption = None,
    packages: options.With = None,
    source: options.From = None,
    as_of: options.AsOf = None,
    platform: options.Platform = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    allow_unsupported: options.AllowUnsupported = False,
    via: options.Via = None,
    json: options.Json = False,
) -> None:
    """Show what would be installed, and why. Nothing is downloaded or changed."""
    host = detect_host(options.launcher_words(via), on_message=message)
    request, _ = options.gather_request(
        tf=tf,
        python=python,
        device=device,
        backend=backend,
        platforms=platform,
        gpus=gpus,
        driver=driver,
        glibc=glibc,
        packages=packages,
        as_of=as_of,
        source=source,
        allow_unsupported=allow_unsupported,
        host=host,
    )
    plan = make_plan(request, host, matrix_for(request))
    if json:
        parts = {
            "conda": plan.conda_specs,
            "pip": plan.requirements,
            "caps": plan.caps,
            "packages": plan.packages,
        }
        emit_json({**plan.as_json(), **parts})
    else:
        result(describe_plan(plan))


def describe_plan(plan: Plan) -> str:
    target = plan.target
    if target.cuda:
        device = f"GPU with CUDA {target.cuda} and cuDNN {target.cudnn}"
    else:
        device = "GPU with Metal" if target.device == "gpu" else "CPU"
    place = f"{target.backend}, {target.platform}"
    lines = [f"TensorFlow {target.tensorflow}, Python {target.python}, {device} ({place})"]
    lines += [_wrapped("  - ", reason) for reason in plan.reasons]
    lines += [_wrapped("warning: ", warning) for warning in plan.warnings]
    return "\n".join(lines)


def _wrapped(lead: str, text: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )

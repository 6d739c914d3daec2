"""Writes a choice out as a plan: what to install, and why."""

from collections.abc import Iterator

from packaging.version import Version

from tfenv.host.visible import visible_gpus
from tfenv.matrix import Matrix
from tfenv.matrix.records import PLAIN_DISTRIBUTION, Stack
from tfenv.matrix.versions import listed, parse_number
from tfenv.plan.card_checks import NCCL_PROBLEM
from tfenv.plan.choice import Choice
from tfenv.plan.driver_checks import driver_runs
from tfenv.plan.hardware import driver_warnings, os_name, os_version, other_builds_advice
from tfenv.plan.model import Plan
from tfenv.plan.problems import describe_card
from tfenv.plan.several_cards import held_back_warning
from tfenv.plan.suggestions import nearest_release_without
from tfenv.plan.wishes import LATEST, Wishes
from tfenv.target import Target
from tfenv.util.requirement_lines import line_name


def assemble(choice: Choice, wishes: Wishes, matrix: Matrix) -> Plan:
    version, stack = choice.wheels.version, choice.stack
    target = Target(
        tensorflow=version,
        distribution=choice.wheels.distribution,
        python=choice.fitted.pythons[-1],
        device="gpu" if stack else "cpu",
        backend=choice.backend,
        platform=wishes.machine.platform,
        cuda=stack.cuda if stack else None,
        cudnn=stack.cudnn if stack else None,
        min_os=_min_os(choice, wishes, matrix),
    )
    caps = matrix.caps_for(version, tools=True)
    gpu_wheels = (*stack.pip, *_compiler(stack, wishes, matrix)) if stack else ()
    conda_specs = [_python_spec(target.python, wishes)]
    requirements = [f"{target.distribution}=={version}", *gpu_wheels]
    requirements += [cap.name for cap in caps if cap.install]
    if choice.backend == "conda":
        conda_specs += ["pip", *(cap.line for cap in caps if cap.conda), *(stack.conda if stack else ())]
    else:
        requirements.append("pip")
    era = matrix.era(version)
    return Plan(
        target=target,
        conda_specs=tuple(conda_specs),
        requirements=tuple(requirements),
        caps=tuple(dict.fromkeys((*(cap.line for cap in caps), *choice.fitted.caps))),
        packages=tuple(choice.fitted.packages),
        era=None if version in matrix.unlisted else min(era, wishes.request.as_of or era),
        always_current=(
            *matrix.defaults.always_current,
            *(cap.name for cap in caps if cap.current),
            *map(line_name, gpu_wheels),
        ),
        reasons=tuple(_reasons(choice, target, wishes, matrix)),
        warnings=tuple(_warnings(choice, wishes, matrix)),
        frameworks=choice.option.builds,
        framework_reasons=choice.option.reasons if choice.option.builds else (),
    )


def _exact_python(wishes: Wishes) -> Version | None:
    return parse_number((wishes.request.python or "").lstrip("="), "2")


def _python_spec(python: Version, wishes: Wishes) -> str:
    return f"python {_exact_python(wishes) or python}.*"


def _compiler(stack: Stack, wishes: Wishes, matrix: Matrix) -> tuple[str, ...]:
    """A driver cannot load what a ptxas of a later major version writes."""
    usable = stack.compiler_cuda is None or driver_runs(stack.compiler_cuda, wishes.machine, matrix)
    return (stack.compiler,) if stack.compiler and usable else ()


def _min_os(choice: Choice, wishes: Wishes, matrix: Matrix) -> Version | None:
    system = matrix.system(wishes.machine.platform)
    if system is None:
        return None
    found = os_version(wishes.machine) or system.default_os
    asked = wishes.request.glibc is not None and wishes.machine.glibc is not None
    chosen = found if asked else min(found, system.default_os)
    newest = max(chosen, system.oldest_os, choice.needed_os or chosen)
    return Version(f"{newest.major}.{newest.minor}")


def _reasons(choice: Choice, target: Target, wishes: Wishes, matrix: Matrix) -> Iterator[str]:
    request, version = wishes.request, target.tensorflow
    yield _release_reason(choice, wishes)
    if target.distribution != PLAIN_DISTRIBUTION:
        yield f"{target.distribution}: the distribution that holds this build."
    if request.python is not None and parse_number(request.python, "1,2"):
        yield f"Python {target.python}: you asked for it."
    else:
        limited = target.python != matrix.pythons(version, target.platform)[-1]
        rest = " and suits the rest of the request" if limited else ""
        yield f"Python {target.python}: the newest that has a wheel{rest}."
    yield _device_reason(choice, wishes)
    if choice.stack:
        yield _stack_reason(choice, choice.stack, version in matrix.unlisted)
    yield from (problem.as_warning() for problem in choice.problems if problem.minor)
    default = matrix.default_backend(version, target.platform)
    if request.backend:
        yield f"The {target.backend} back end: you asked for it."
    elif default.backend == target.backend:
        yield f"The {target.backend} back end: {default.reason}."
    else:
        yield f"The {target.backend} back end: {default.backend} has no stack that suits this machine."
    if request.as_of:
        yield f"Every package as on {request.as_of}: you asked for it."
    elif version not in matrix.unlisted:
        yield f"TensorFlow's dependencies as on {matrix.era(version)}, soon after the series' last patch."
    for cap in matrix.caps_for(version, tools=True):
        yield f"{cap.line}. {cap.reason}"
    yield from choice.fitted.reasons
    system = matrix.system(target.platform)
    if system and target.min_os != system.default_os:
        yield f"Packages for {os_name(target.platform)} {target.min_os} and later."


def _release_reason(choice: Choice, wishes: Wishes) -> str:
    asked, version = (wishes.request.tensorflow or "").strip().lower(), choice.wheels.version
    if asked.lstrip("v=") == str(version):
        return f"TensorFlow {version}: you asked for it."
    if not asked or asked == LATEST:
        scope = "the newest release"
    elif parse_number(asked, "1"):
        scope = f"the newest patch of {choice.release.series}"
    else:
        scope = f"the newest release in {asked}"
    limit = f" that fits ({choice.newer_obstacle})" if choice.newer_obstacle else ""
    return f"TensorFlow {version}: {scope}{limit}."


def _device_reason(choice: Choice, wishes: Wishes) -> str:
    request, machine = wishes.request, wishes.machine
    if choice.stack is None:
        if request.device == "cpu":
            return "CPU: you asked for it."
        if choice.cpu_fallback:
            return "CPU: there is no GPU build to use."
        return "CPU: no NVIDIA GPU was found or named. `--device gpu` builds a GPU environment all the same."
    if choice.stack.cuda is None:
        return "GPU: Apple silicon has one, which TensorFlow reaches through Metal."
    cards = listed(dict.fromkeys(describe_card(gpu) if gpu.capability else gpu.name for gpu in machine.gpus))
    parts = [f"for {cards}" if cards else "no card is known, so none was checked"]
    if machine.selected_gpus:
        parts.append("which CUDA_VISIBLE_DEVICES selects")
    if machine.driver:
        parts.append(f"with driver {machine.driver}")
    wsl = " WSL2 uses the Windows driver: install none inside Linux." if machine.wsl else ""
    return f"GPU: {', '.join(parts)}.{wsl}"


def _stack_reason(choice: Choice, stack: Stack, unlisted: bool) -> str:
    if stack.cuda is None:
        return f"{listed(stack.pip)}: {stack.reason}."
    release = choice.release
    subject = f"CUDA {stack.cuda} and cuDNN {stack.cudnn}"
    if unlisted:
        return f"{subject}: {stack.reason}."
    if (stack.cuda, stack.cudnn) == (release.cuda, release.cudnn):
        return f"{subject}: what TensorFlow {release.series} was built and tested with."
    tested = f"CUDA {release.cuda} and cuDNN {release.cudnn}"
    reason = f"{subject}, in place of the tested {tested}: {stack.reason}."
    return f"{reason} {choice.passed_over.message}." if choice.passed_over else reason


def _warnings(choice: Choice, wishes: Wishes, matrix: Matrix) -> Iterator[str]:
    stack, version = choice.stack, choice.wheels.version
    if wishes.request.device != "cpu":
        yield from driver_warnings(wishes.machine)
    if version in matrix.unlisted:
        yield f"TensorFlow {version} is untested: it is newer than the matrix, and planned from its metadata."
    elif choice.release.untested:
        yield f"TensorFlow {version} is untested with tfenv. Its plan comes from {choice.release.source}."
    if choice.cpu_fallback:
        advice = other_builds_advice(version, wishes.machine, matrix)
        yield " ".join((f"{choice.cpu_fallback}, so this is a CPU environment.", *advice))
    yield from _card_warnings(choice, wishes, matrix)
    if stack and choice.release.needs_driver and not wishes.machine.driver:
        yield f"The GPU build of {choice.release.series} imports only where NVIDIA's driver is installed."
    if stack and stack.warning:
        yield stack.warning
    if stack and stack.compiler and not _compiler(stack, wishes, matrix):
        yield f"XLA will have no ptxas: the oldest on offer needs a driver for CUDA {stack.compiler_cuda}."
    for limit in matrix.limits:
        if limit.applies_to(version, wishes.machine.platform, "gpu" if stack else "cpu"):
            yield limit.warning
    yield from choice.fitted.warnings


def _card_warnings(choice: Choice, wishes: Wishes, matrix: Matrix) -> Iterator[str]:
    machine = wishes.machine
    for problem in choice.problems:
        if problem.minor:
            continue
        warning = problem.as_warning()
        if problem.id == NCCL_PROBLEM:
            series = nearest_release_without(problem, choice.wheels.version, wishes, matrix)
            warning += f" `--tf {series}` does not have this fault." if series else ""
        yield warning
    if held_back := held_back_warning(choice, wishes, matrix):
        yield held_back
    if choice.stack and machine.gpus and not visible_gpus(machine):
        yield (
            f"CUDA_VISIBLE_DEVICES={machine.visible_devices!r} hides every card, so TensorFlow will use "
            "the CPU until you unset it. This plan is for all the cards."
        )

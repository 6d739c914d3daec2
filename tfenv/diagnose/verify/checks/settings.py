"""This module reports where the user's script would run with other settings than the probe did."""

from collections.abc import Iterator

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.checks.gpu import needs_slow_start
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.target import Target
from tfenv.wiring.recipe import KERNEL_CACHE_SIZE, MEMORY_GROWTH, default_variables
from tfenv.wiring.wire import missing_program_wiring


def check_settings(evidence: Evidence) -> Iterator[Finding]:
    """Report the Keras settings, the busy cards and the gaps in the wiring that a script would meet."""
    yield from _check_keras_choice(evidence)
    yield from _check_busy_cards(evidence)
    yield from _check_wiring_is_current(evidence)


def _check_keras_choice(evidence: Evidence) -> Iterator[Finding]:
    """Report a Keras that the user's settings ask for. The probe always uses the one that TensorFlow has."""
    choice = evidence.run.facts.training.keras_choice
    if choice.legacy_missing:
        seen = "TF_USE_LEGACY_KERAS is set, but the package tf-keras is not installed."
        yield evidence.make_finding("keras-setting/legacy", seen)
    if choice.backend:
        key = "keras-setting/other-backend" if choice.backend_installed else "keras-setting/missing-backend"
        seen = f"{choice.backend_source} says {choice.backend!r}."
        yield evidence.make_finding(key, seen, backend=choice.backend, source=choice.backend_source)


def _check_busy_cards(evidence: Evidence) -> Iterator[Finding]:
    """Report the cards that the probe kept off because other programs fill them. A script would use them."""
    devices = evidence.run.facts.devices
    if devices.busy_cards:
        yield evidence.make_finding("gpu-busy", "\n".join(devices.busy_cards), free=devices.free_cards)


def _check_wiring_is_current(evidence: Evidence) -> Iterator[Finding]:
    """Report what an earlier tfenv left out of the wiring, if this release or card is known to need it."""
    if evidence.environment is None:
        return
    target = evidence.environment.target
    unset_variables = _find_unset_variables(evidence, target)
    gaps = []
    if missing_program_wiring(evidence.environment.prefix, target):
        gaps.append("TFLite conversion works only when the environment is activated.")
    if MEMORY_GROWTH in unset_variables:
        gaps.append('The setting "memory growth" is off. Some GPUs need it with this TensorFlow.')
    if KERNEL_CACHE_SIZE in unset_variables and needs_slow_start(target, evidence.host):
        gaps.append("The driver's cache may be too small, so it compiles GPU code at every start.")
    if gaps:
        yield evidence.make_finding("wiring-outdated", "\n".join(gaps))


def _find_unset_variables(evidence: Evidence, target: Target) -> set[str]:
    """Return the variables that today's wiring would set, and that this environment's wiring left unset."""
    facts = evidence.run.facts
    after_wiring = facts.import_.gpu_variables
    if not after_wiring or facts.interpreter.wiring != "on":
        return set()
    return {name for name in default_variables(target.tensorflow) if after_wiring.get(name) is None}

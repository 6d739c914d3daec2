"""Findings about the settings that the user's script would run with, where the probe's were different."""

from collections.abc import Iterator

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.checks.gpu import needs_slow_start
from tfenv.diagnose.verify.evidence import Case
from tfenv.wiring.recipe import KERNEL_CACHE_SIZE, MEMORY_GROWTH, default_variables
from tfenv.wiring.wire import missing_program_wiring


def setting_findings(case: Case) -> Iterator[Finding]:
    yield from _keras_choice(case)
    yield from _busy_cards(case)
    yield from _outdated_wiring(case)


def _keras_choice(case: Case) -> Iterator[Finding]:
    """Report a Keras that the user's settings ask for. The probe always uses the one that TensorFlow has."""
    choice = case.run.stage("training").facts.get("keras_choice") or {}
    if choice.get("legacy_missing"):
        yield case.finding("keras-setting/legacy", "TF_USE_LEGACY_KERAS is set, and there is no `tf_keras`.")
    if backend := choice.get("backend"):
        source = choice["backend_source"]
        key = (
            "keras-setting/other-backend" if choice["backend_installed"] else "keras-setting/missing-backend"
        )
        yield case.finding(key, f"{source} says {backend!r}.", backend=backend, source=source)


def _busy_cards(case: Case) -> Iterator[Finding]:
    facts = case.run.stage("devices").facts
    if busy := facts.get("busy_cards"):
        yield case.finding("gpu-busy", "\n".join(busy), free=facts["free_cards"])


def _outdated_wiring(case: Case) -> Iterator[Finding]:
    """Report what an earlier tfenv left out of the wiring, if this release or card is known to need it."""
    if case.environment is None:
        return
    target = case.environment.target
    lacking = []
    if missing_program_wiring(case.environment.prefix, target):
        lacking.append("TFLite conversion works only when the environment is activated.")
    # The import stage notes these variables once the wiring has run.
    variables = case.run.stage("import").facts.get("gpu_variables")
    if variables and case.run.stage("interpreter").facts.get("wiring") == "on":
        unset = {name for name in default_variables(target.tensorflow) if variables.get(name) is None}
        if MEMORY_GROWTH in unset:
            lacking.append("Memory growth is off, and some cards cannot train with this release without it.")
        if KERNEL_CACHE_SIZE in unset and needs_slow_start(target, case.host):
            lacking.append("The driver's cache may be too small, so it compiles the kernels at every start.")
    if lacking:
        yield case.finding("wiring-outdated", "\n".join(lacking))

"""These Python names are released. A later tfenv may add to them, but must keep every call working."""

import ast
import inspect
from importlib import import_module

import pytest

import tfenv

# The parameters of each function and class, as they were first released. A default of `...` may change.
SIGNATURES = {
    "tfenv.cli.main": "",
    "tfenv.cli.run_cli": "arguments",
    "tfenv.errors.TfenvError": "message, *, hint, context=''",
    "tfenv.errors.BadRequest": "message, *, hint, context=''",
    "tfenv.progress.Progress": "",
    "tfenv.request.Request": (
        "tensorflow=None, python=None, device='auto', backend=None, platforms=(), gpus=(), driver=None, "
        "glibc=None, packages=(), as_of=None, allow_unsupported=False"
    ),
    "tfenv.matrix.Matrix": (
        "releases, wheels, families, cards, drivers, caps, stacks, backends, systems, defaults, companions, "
        "companion_wheels, needs, unlisted=..."
    ),
    "tfenv.matrix.load_matrix": "",
    "tfenv.host.detect.detect_host": "via=(), *, timeout=20.0, on_message=None",
    "tfenv.plan.planner.make_plan": "request, host, matrix",
    "tfenv.plan.model.Plan": (
        "target, conda_specs, requirements, caps=(), packages=(), era=None, always_current=(), reasons=(), "
        "warnings=()"
    ),
    "tfenv.plan.model.Target": (
        "tensorflow, distribution, python, device, backend, platform, cuda=None, cudnn=None, min_os=None"
    ),
    "tfenv.lock.solve.solve": "request, plans, progress, *, previous=None, upgrade=False",
    "tfenv.lock.storage.read_lock": "path",
    "tfenv.lock.storage.write_lock": "lock, path, *, overwrite=False",
    "tfenv.install.installer.install": "locked, prefix, progress, *, offline=False",
    "tfenv.wiring.wire.wire": "prefix, target",
    "tfenv.diagnose.verify.verify": (
        "python, host, *, cpu_requested=False, gpu_required=False, timeout, via=(), kernel=None, "
        "on_stage=None, on_message=None"
    ),
    "tfenv.diagnose.verify.Report": "python, nodes, expected, installation=None",
    "tfenv.diagnose.explain.explain_log": "chunks, *, exit_code=None, values=None, judge_ending=True",
    "tfenv.diagnose.explain.explain_text": "text, *, exit_code=None, values=None",
    "tfenv.api.plan": "request=None, *, project=None, progress=None",
    "tfenv.api.lock": "request=None, *, project=None, output=None, upgrade=False, force=False, progress=None",
    "tfenv.api.create": (
        "request=None, *, project=None, lock_file=None, name=None, prefix=None, verify=True, force=False, "
        "offline=False, dry_run=False, progress=None"
    ),
    "tfenv.api.verify": "environment, *, device='auto', timeout=300.0, progress=None",
    "tfenv.api.explain": "text, *, exit_code=None",
}

# The methods and properties of the released classes.
MEMBERS = {
    "tfenv.errors.TfenvError": "exit_code",
    "tfenv.progress.Progress": "step note warn detail",
    "tfenv.matrix.Matrix": (
        "versions release_of wheels_of pythons era caps_for stacks_for has_gpu_build default_backend system "
        "companion family_of capability_of driver_for"
    ),
    "tfenv.plan.model.Plan": "as_json",
    "tfenv.plan.model.Target": "as_json",
    "tfenv.diagnose.verify.Report": "verdict exit_code worst_node findings as_json",
}


def look_up(dotted_name):
    module, _, name = dotted_name.rpartition(".")
    return getattr(import_module(module), name)


def parse_parameters(text):
    """Return the positional names, the keyword-only names, and the default of each name that has one."""
    arguments = ast.parse(f"def function({text}): pass").body[0].args
    positional = [argument.arg for argument in arguments.args]
    keywords = [argument.arg for argument in arguments.kwonlyargs]
    default_nodes = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
    default_nodes.update(zip(keywords, arguments.kw_defaults, strict=True))
    defaults = {name: ast.literal_eval(node) for name, node in default_nodes.items() if node is not None}
    return positional, keywords, defaults


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_released_name_takes_its_released_arguments(name):
    positional, keywords, defaults = parse_parameters(SIGNATURES[name])
    today = inspect.signature(look_up(name)).parameters

    by_position = [one.name for one in today.values() if one.kind is one.POSITIONAL_OR_KEYWORD]
    assert by_position[: len(positional)] == positional
    assert set(keywords) <= set(today)
    required = {one.name for one in today.values() if one.default is one.empty}
    assert required <= set(positional + keywords) - set(defaults)
    for parameter, default in defaults.items():
        assert default is ... or today[parameter].default == default


@pytest.mark.parametrize("name", MEMBERS)
def test_a_released_class_keeps_its_members(name):
    assert set(MEMBERS[name].split()) <= set(dir(look_up(name)))


def test_the_version_is_text():
    assert tfenv.__version__[0].isdigit()


def test_a_bad_request_is_a_tfenv_error_with_an_exit_code_of_its_own():
    general, bad_request = look_up("tfenv.errors.TfenvError"), look_up("tfenv.errors.BadRequest")
    assert issubclass(bad_request, general)
    assert (general.exit_code, bad_request.exit_code) == (1, 2)

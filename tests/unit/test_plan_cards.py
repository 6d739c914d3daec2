"""How the planner judges cards and drivers by the GPU code in each wheel."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.version import Version

from tfenv.diagnose.doctor.survey import describe_series
from tfenv.diagnose.explain import explain_text
from tfenv.errors import BadRequest
from tfenv.host.model import Gpu, Host
from tfenv.matrix import load_matrix
from tfenv.plan.hardware.checks import target_problems
from tfenv.plan.locked_target import review_target
from tfenv.plan.planner import make_plan, make_team_plans, runnable_series
from tfenv.request import Request

LINUX = Host("linux-64", avx=True, glibc=Version("2.35"))
WINDOWS = Host("win-64", avx=True)
GTX_970 = Gpu("GTX 970", Version("5.2"), 4096, "GPU-aaaa1111")
RTX_3090 = Gpu("RTX 3090", Version("8.6"), 24576, "GPU-bbbb2222")
WORKSTATION = replace(LINUX, gpus=(GTX_970, RTX_3090), driver="570.86.15")


def machine(*capabilities, driver="580.65.06", system=LINUX):
    return replace(system, gpus=tuple(Gpu("card", Version(text)) for text in capabilities), driver=driver)


def plan(host, tensorflow=None, **asked):
    """Plan without the warnings about what a release cannot do, which have nothing to do with cards."""
    return make_plan(Request(tensorflow, **asked), host, replace(load_matrix(), limits=()))


def refusal_of(host, tensorflow=None, **asked):
    with pytest.raises(BadRequest) as refusal:
        plan(host, tensorflow, **asked)
    return refusal.value


def series_on(host):
    return [str(series) for series in runnable_series(host, load_matrix(), "gpu")]


def default_target(tensorflow):
    """This is what `tfenv lock` chooses when it is told of no card."""
    return plan(LINUX, tensorflow, device="gpu").target


@pytest.mark.parametrize("capability", ["10.0", "10.3", "12.0"])
@pytest.mark.parametrize("wsl", [False, True])
def test_blackwell_gets_the_releases_whose_ptx_suits_it(capability, wsl):
    host = machine(capability, system=replace(LINUX, wsl=wsl))
    assert series_on(host) == ["2.21", "2.22"]
    for series in series_on(host):
        made = plan(host, series)
        assert {"nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-cudnn-cu12==9.10.2.21"} <= set(made.requirements)
        assert any("relies on what users report" in warning for warning in made.warnings)


@pytest.mark.parametrize("series", ["2.16", "2.17", "2.18", "2.19", "2.20"])
def test_ptx_for_hopper_alone_is_refused_on_blackwell(series):
    refusal = refusal_of(machine("12.0"), series)
    assert "CUDA_ERROR_INVALID_PTX" in refusal.context
    assert refusal.hint.startswith("Use `--tf 2.21`")


@pytest.mark.parametrize(
    ("tensorflow", "offer"), [(None, "`--platform wsl2`"), ("2.10", "`--platform wsl2 --tf 2.21`")]
)
def test_blackwell_on_native_windows_is_sent_to_wsl2(tensorflow, offer):
    refusal = refusal_of(machine("12.0", system=WINDOWS), tensorflow)
    assert offer in refusal.hint
    assert "wsl --install" in refusal.context


def test_wsl2_is_not_offered_for_a_card_that_windows_can_use():
    assert "wsl" not in refusal_of(machine("8.6", system=WINDOWS), "2.3").hint


@pytest.mark.parametrize("capability", ["10.7", "13.0"])
def test_a_card_that_no_known_cuda_supports_is_refused(capability):
    assert series_on(machine(capability)) == []


@pytest.mark.parametrize(
    ("capability", "driver", "newest"),
    [
        ("9.0", "520.61.05", "2.14"),
        ("9.0", "525.147.05", "2.16"),
        ("9.0", "535.183.01", "2.16"),
        ("9.0", "545.23.08", "2.18"),
        ("9.0", "550.144.03", "2.18"),
        ("9.0", "555.42.02", "2.22"),
        ("8.9", "535.183.01", "2.22"),
        ("8.9", "520.56.06", "2.14"),
        ("8.0", "450.80.02", "2.12"),
        ("8.0", "455.23", "2.14"),
        ("7.5", "450.80.02", "2.14"),
        ("12.0", "570.86.16", "2.22"),
    ],
)
def test_the_driver_must_read_the_ptx_that_the_card_needs(capability, driver, newest):
    assert str(plan(machine(capability, driver=driver)).target.tensorflow).startswith(f"{newest}.")


def test_a_refusal_for_ptx_names_the_driver_and_the_release():
    refusal = refusal_of(machine("9.0", driver="535.183.01"), "2.22")
    assert "driver 555.42.02 or newer" in str(refusal)
    assert refusal.hint.startswith("Use `--tf 2.16`")


def test_a_driver_known_only_by_its_cuda_must_read_the_ptx_too():
    host = replace(machine("9.0", driver=None), driver_cuda=Version("12.4"))
    assert series_on(host)[-1] == "2.18"


def test_a_driver_from_before_the_card_is_refused():
    assert "driver 570.26 or newer" in str(refusal_of(machine("12.0", driver="560.35.03")))


@pytest.mark.parametrize("system", [LINUX, WINDOWS], ids=["linux", "windows"])
def test_capability_5_0_runs_the_releases_that_carry_older_ptx(system):
    host = machine("5.0", system=system)
    assert series_on(host)[:7] == ["1.13", "1.14", "1.15", "2.0", "2.1", "2.2", "2.4"]
    assert "many minutes" in plan(host, "1.15").warnings[0]


@pytest.mark.parametrize(
    ("capability", "series", "wait"),
    [
        ("9.0", "2.8", "many minutes"),
        ("9.0", "2.22", "a few seconds"),
        ("8.6", "2.8", "a few seconds"),
        ("8.6", "2.7", None),
        ("8.6", "2.22", None),
        ("7.5", "2.8", None),
    ],
)
def test_the_wait_for_the_first_start_has_its_real_size(capability, series, wait):
    host = machine(capability)
    made = plan(host, series)
    slow = [
        found for found in target_problems(made.target, host, load_matrix()) if found.id == "slow-first-start"
    ]
    assert [wait in problem.context for problem in slow] == ([True] if wait else [])
    assert bool(made.warnings) == (wait == "many minutes")
    assert any("a few seconds" in reason for reason in made.reasons) == (wait == "a few seconds")
    assert "CUDA_CACHE_MAXSIZE" not in repr(made)


def test_a_stack_whose_ptxas_is_older_than_the_card_is_passed_over():
    matrix = load_matrix()
    (newest,) = (stack for stack in matrix.stacks if stack.name == "pip-12.9")
    stale = replace(newest, name="stale", pip=("nvidia-cuda-nvcc-cu12==12.5.82",))
    made = make_plan(Request("2.21"), machine("12.0"), replace(matrix, stacks=(stale, newest)))
    assert "nvidia-cuda-nvcc-cu12==12.9.86" in made.requirements
    made = make_plan(Request("2.21"), machine("12.0"), replace(matrix, stacks=(stale,)))
    assert "(ptxas) of CUDA 12.5 is older" in made.warnings[0]


@pytest.mark.parametrize(
    ("cards", "series", "fix"),
    [
        (("9.0", "9.0"), "2.8", "2.16"),
        (("8.0", "9.0"), "2.15", "2.16"),
        (("5.0", "5.0"), "2.2", "2.4"),
        (("9.0",), "2.8", None),
        (("8.6", "8.6"), "2.8", None),
        (("12.0", "12.0"), "2.22", None),
    ],
)
def test_several_cards_need_code_in_the_built_in_nccl(cards, series, fix):
    warnings = [
        text for text in plan(machine(*cards), series).warnings if "across several cards will fail" in text
    ]
    assert [f"`--tf {fix}`" in text for text in warnings] == ([True] if fix else [])


def test_a_hidden_second_card_needs_no_nccl():
    assert "NCCL" not in repr(plan(replace(machine("9.0", "9.0"), visible_devices="1"), "2.8").warnings)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "2.16.2"),
        ({"visible_devices": "0"}, "2.22.0"),
        ({"visible_devices": "1"}, "2.16.2"),
        ({"visible_devices": "1", "device_order": "PCI_BUS_ID"}, "2.22.0"),
        ({"visible_devices": "GPU-bbbb"}, "2.22.0"),
        ({"visible_devices": "1", "selected_gpus": (RTX_3090,)}, "2.22.0"),
    ],
)
def test_the_plan_is_for_the_visible_cards(variables, expected):
    assert str(plan(replace(WORKSTATION, **variables)).target.tensorflow) == expected


def test_a_named_card_is_not_hidden():
    made = plan(
        replace(WORKSTATION, visible_devices="0", selected_gpus=(RTX_3090,)), gpus=("K80",), driver="470"
    )
    assert str(made.target.tensorflow) == "2.11.1"


def test_with_every_card_hidden_the_plan_says_so():
    made = plan(replace(WORKSTATION, visible_devices="-1"))
    assert made.target.device == "gpu"
    assert "hides every card" in made.warnings[-1]


def test_an_old_card_that_holds_the_plan_back_is_named_with_a_way_round_that_works():
    (warning,) = plan(WORKSTATION).warnings
    assert "because of the GTX 970" in warning
    assert "TensorFlow 2.22.0" in warning
    setting = re.search(r"CUDA_VISIBLE_DEVICES=([\w-]+)", warning)[1]
    made = plan(replace(WORKSTATION, visible_devices=setting))
    assert (str(made.target.tensorflow), made.warnings) == ("2.22.0", ())
    assert f"CUDA_VISIBLE_DEVICES={setting}" in refusal_of(WORKSTATION, "2.22").hint


def test_of_cards_that_share_no_release_the_newest_is_offered():
    assert refusal_of(machine("5.2", "12.0")).hint.startswith("Use `--gpu 12.0` and hide the other cards")


def test_no_card_is_blamed_for_what_the_request_or_the_driver_holds_back():
    assert plan(WORKSTATION, "2.16").warnings == ()
    assert "held back" not in repr(plan(replace(WORKSTATION, driver="470.82")).warnings)


@pytest.mark.parametrize("capability", ["8.7", "9.0", "12.1"], ids=["Jetson", "GH200", "DGX Spark"])
def test_an_arm_machine_gets_the_cpu_and_the_names_of_nvidias_builds(capability):
    host = machine(capability, system=Host("linux-aarch64"))
    made = plan(host)
    assert made.target.device == "cpu"
    for text in (made.warnings[0], refusal_of(host, device="gpu").context):
        assert "Installing TensorFlow for Jetson Platform" in text
        assert "container from NGC" in text


@pytest.mark.parametrize("system", [LINUX, WINDOWS], ids=["linux", "windows"])
@pytest.mark.parametrize("capability", ["8.6", "8.9", "12.0"])
def test_tensorflow_1_on_a_newer_card_names_the_builds_that_people_use(system, capability):
    context = refusal_of(machine(capability, system=system), "1.15").context
    assert "`nvidia-tensorflow`" in context
    assert "`tensorflow-directml`" in context


def test_tensorflow_2_is_not_sent_to_builds_of_tensorflow_1():
    assert "nvidia-tensorflow" not in refusal_of(machine("8.6"), "2.3").context


def target_of_the_named_command(message):
    """Plan as the `tfenv lock` command in a message would."""
    words = shlex.split(re.search(r"`tfenv lock ([^`]+)`", message)[1])
    flags = dict(zip(words[::2], words[1::2], strict=True))
    request = Request(flags["--tf"], gpus=(flags["--gpu"],))
    return make_team_plans(request, load_matrix(), "linux-64")[0].target


def test_a_lock_whose_ptx_the_driver_cannot_read_still_installs_and_names_its_fix():
    host = machine("9.0", driver="535.183.01")
    (warning,) = review_target(default_target("2.22"), host, load_matrix())
    assert "driver 555.42.02 or newer" in warning
    fixed = target_of_the_named_command(warning)
    assert str(fixed.tensorflow) == "2.16.2"
    assert not any(problem.fatal for problem in target_problems(fixed, host, load_matrix()))


@pytest.mark.parametrize(("series", "fix"), [("2.19", "2.21.0"), ("2.22", "2.22.0")])
def test_a_lock_that_cannot_run_on_blackwell_names_its_fix(series, fix):
    host = machine("12.0")
    with pytest.raises(BadRequest) as refusal:
        review_target(default_target(series), host, load_matrix())
    fixed = target_of_the_named_command(refusal.value.hint)
    assert (str(fixed.tensorflow), str(fixed.cuda)) == (fix, "12.9")
    assert "relies on what users report" in review_target(fixed, host, load_matrix())[-1]
    assert (
        "`tfenv lock" in review_target(default_target(series), host, load_matrix(), allow_unsupported=True)[0]
    )


def test_a_lock_whose_nccl_lacks_the_cards_names_its_fix():
    warnings = review_target(default_target("2.14"), machine("9.0", "9.0"), load_matrix())
    assert str(target_of_the_named_command(warnings[-1]).tensorflow) == "2.16.2"


def test_a_lock_is_checked_against_the_visible_cards_alone():
    assert (
        review_target(default_target("2.22"), replace(WORKSTATION, visible_devices="0"), load_matrix()) == ()
    )


def test_explain_agrees_with_the_plan_about_blackwell():
    log = (
        "TensorFlow was not built with CUDA kernel binaries compatible with compute capability 12.0a.\n"
        "'cuModuleLoadData(&module, data)' failed with 'CUDA_ERROR_INVALID_PTX'"
    )
    fix = explain_text(log)[0].fix
    assert f"need TensorFlow {series_on(machine('12.0'))[0]} or newer" in fix
    card = re.search(r"`tfenv create --gpu (\S+)`", fix)[1]
    assert str(plan(LINUX, gpus=(card,)).target.cuda) == "12.9"


def test_explain_blames_the_driver_and_not_the_card_for_ptx_of_a_later_version():
    log = (
        "'cuModuleLoadData(&module, data)' failed with 'CUDA_ERROR_UNSUPPORTED_PTX_VERSION'\n"
        "'cuLaunchKernel(function, gridX, gridY, gridZ)' failed with 'CUDA_ERROR_INVALID_HANDLE'"
    )
    assert [found.id for found in explain_text(log)] == ["ptx-version-unsupported"]


def test_the_manual_lists_the_releases_that_each_card_gets():
    manual = (Path(__file__).parents[2] / "docs" / "guides" / "cards.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d+\.\d[\d., ]*) \| .* \| (.*) \|$", manual, re.MULTILINE)
    assert len(rows) == 7
    for capabilities, releases in rows:
        for capability in capabilities.split(", "):
            planned = runnable_series(machine(capability, driver=None), load_matrix(), "gpu")
            assert describe_series(planned, load_matrix()) == releases, capability

import json
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from tests.unit.made_up_runs import (
    GPU_STACK,
    NO_CARD,
    RTX_3060,
    add_distribution,
    evidence_of,
    installation_at,
    raised,
    run_on,
)
from tfenv.diagnose.verify.causes import diagnose
from tfenv.host.model import Gpu
from tfenv.probe.model import Stage
from tfenv.progress import Progress
from tfenv.repair.goals import find_repair_goals
from tfenv.repair.model import NoSmallFix, RepairGoals
from tfenv.repair.replacement import replacement_command
from tfenv.repair.resolve import parse_dry_run, resolve_fix


@pytest.fixture
def site(tmp_path):
    add_distribution(tmp_path / "site", "tensorflow", "2.8.0", "numpy>=1.20", "protobuf>=3.9.2", "absl-py<2")
    add_distribution(tmp_path / "site", "protobuf", "6.33.0")
    add_distribution(tmp_path / "site", "numpy", "2.2.6")
    add_distribution(tmp_path / "site", "absl-py", "2.1")
    return tmp_path / "site"


def goals_of(case, *, failed=True):
    return find_repair_goals(case, tuple(diagnose(case, failed=failed)))


def test_only_what_is_known_to_break_is_changed(site):
    run = run_on("CPU", raised("import", "TypeError: Descriptors cannot be created directly."))
    assert goals_of(evidence_of(installation_at(site.parent), run)) == RepairGoals(
        ("protobuf<3.21,>=3.9.2", "numpy<2,>=1.20")
    )


def test_an_environment_that_trains_is_left_alone(site):
    assert goals_of(evidence_of(installation_at(site.parent), run_on("CPU")), failed=False) == RepairGoals()


@pytest.mark.skipif(sys.platform != "linux", reason="the libraries have their Linux names")
@pytest.mark.parametrize("owned", [True, False])
def test_a_missing_library_is_put_back_by_its_wheel_or_else_the_stack_is_added(site, owned):
    if owned:
        add_distribution(site, "nvidia-cufft-cu11", "10.9.0.58", files=["nvidia/cufft/lib/libcufft.so.10"])
    missing = {"name": "libcufft.so.10", "component": "cufft", "problem": "missing"}
    run = run_on("CPU", Stage("libraries", "failed", facts={"libraries": [missing]}))
    goals = goals_of(evidence_of(installation_at(site.parent), run, GPU_STACK, RTX_3060))
    if owned:
        assert ([str(wheel) for wheel in goals.reinstall], goals.requirements) == (
            ["nvidia-cufft-cu11 10.9.0.58"],
            (),
        )
    else:
        assert any(line.startswith("nvidia-cudnn-cu11") for line in goals.requirements)
        assert goals.wiring.cuda == Version("11.2")


def test_the_systems_python_is_never_changed(site):
    system = replace(installation_at(site.parent), base_prefix=site.parent)
    with pytest.raises(NoSmallFix, match="not in an environment"):
        resolve_fix(system, RepairGoals(("numpy<2",)), Progress(), offline=True)


def test_the_create_command_carries_the_users_own_packages(site):
    add_distribution(site, "pandas", "2.2.3", "numpy", "pytz", "scipy; extra == 'all'")
    for name in ("pytz", "scipy", "pip", "nvidia-cudnn-cu12"):
        add_distribution(site, name, "1.0")
    origins = {
        "from-git": {"url": "https://git.example/a", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
        "my-project": {"url": "file:///project", "dir_info": {"editable": True}},
    }
    for name, origin in origins.items():
        (add_distribution(site, name, "1.0") / "direct_url.json").write_text(
            json.dumps(origin), encoding="utf-8"
        )
    assert " ".join(replacement_command(installation_at(site.parent), NO_CARD, for_gpu=False)) == (
        "tfenv create --tf 2.8 --python 3.10 "
        "--with from-git @ git+https://git.example/a@abc --with pandas --with scipy"
    )


def test_the_create_command_drops_a_release_that_the_card_cannot_run(tmp_path):
    add_distribution(tmp_path / "site", "tensorflow", "2.2.3")
    host = replace(RTX_3060, gpus=(Gpu("RTX 4090", Version("8.9")),))
    assert replacement_command(installation_at(tmp_path), host, for_gpu=True) == [
        "tfenv",
        "create",
        "--device",
        "gpu",
    ]


def test_uvs_dry_run_is_read():
    output = "Would\n - numpy==2.2.6\n + numpy==1.26.4\n + Six==1.0\n - a==1 (from file:///a)\n + a==1\n"
    assert [str(move) for move in parse_dry_run(output)] == [
        "reinstall a 1",
        "change numpy from 2.2.6 to 1.26.4",
        "add six 1.0",
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["\n - ", "\n + ", "==", "a"]) | st.text(max_size=3)))
def test_no_dry_run_raises(pieces):
    assert all(move.old or move.new for move in parse_dry_run("".join(pieces)))

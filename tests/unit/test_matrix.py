"""The shipped data, and a team's own."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import tomli
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.matrix.loading import MATRIX_FILES
from tfenv.matrix.versions import nearest_first, parse_plain_version, ranges_overlap
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.util.paths import shipped_data_dir

SAMPLE = Path(__file__).parents[1] / "samples" / "team-matrix-v1"


def plan(tensorflow, **asked):
    return make_plan(Request(tensorflow, device="gpu", **asked), Host("linux-64"), load_matrix())


def write_team_file(folder, monkeypatch, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(folder))


def test_the_shipped_rows_fit_together():
    matrix = load_matrix()
    assert {row.version for row in matrix.wheels} == set(matrix.versions)
    for stack in matrix.stacks:
        assert all(next(iter(Requirement(line).specifier)).operator == "==" for line in stack.pip)
        if stack.cuda:
            assert matrix.driver_for(stack.cuda)
            assert any(
                re.match(rf"(nvidia-)?cudnn\S*( |==){stack.cudnn}\.", s) for s in stack.conda + stack.pip
            )
    for version in matrix.versions:
        names = [cap.name for cap in matrix.caps_for(version, tools=True)]
        assert len(names) == len(set(names))


def test_the_planner_follows_the_data_and_not_the_version_number():
    matrix, old, new = load_matrix(), Version("2.8"), Version("7.1")
    everything = SpecifierSet(">=1")

    def moved(rows):
        return tuple(replace(row, tensorflow=everything) for row in rows if old in row.tensorflow)

    renumbered = replace(
        matrix,
        releases=(replace(matrix.release_of(old), series=new),),
        wheels=(replace(matrix.wheels_of(Version("2.8.4"))[0], version=Version("7.1.4")),),
        kernels=tuple(
            replace(row, version=Version("7.1.4"))
            for row in matrix.kernels
            if row.version == Version("2.8.4")
        ),
        caps=moved(matrix.caps),
        stacks=moved(matrix.stacks),
        backends=moved(matrix.backends),
    )
    made = make_plan(Request("7.1", device="gpu"), Host("linux-64"), renumbered)
    assert repr(made) == repr(plan("2.8")).replace("2.8", "7.1")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("<2", ">=2", False),
        ("<2", ">1.26.4", True),
        ("<2", "==2.*", False),
        ("<1.20", "~=1.19.2", True),
        ("==0.16.*", "!=0.16.0", True),
        ("==0.16.*", "==0.15.0", False),
        ("==2.*", "<2.0.0rc2", True),
        (">2.0.0rc1", "<2.0.0rc3", True),
        (">=2", "<2.0.0rc2", False),
        ("", ">=2,<1", False),
        ("===banana", "<2", True),
    ],
)
def test_whether_two_ranges_meet(first, second, expected):
    assert ranges_overlap(SpecifierSet(first), SpecifierSet(second)) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 3.10 ", "3.10"),
        ("3.10.4", "3.10.4"),
        ("3", None),
        ("3.10.4.1", None),
        ("3.10rc1", None),
        ("", None),
    ],
)
def test_a_plain_version_has_the_given_number_of_parts(text, expected):
    assert parse_plain_version(text, parts=(2, 3)) == (expected and Version(expected))


@pytest.mark.parametrize(("wanted", "expected"), [("2.0", "2.0 2.1 1.15 2.3"), ("2.2", "2.3 2.1 2.0 1.15")])
def test_of_two_versions_that_are_as_near_the_newer_comes_first(wanted, expected):
    versions = map(Version, ["1.15", "2.0", "2.1", "2.3"])
    assert nearest_first(versions, Version(wanted)) == list(map(Version, expected.split()))


def test_a_team_adds_a_release_with_data_alone(monkeypatch):
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(SAMPLE))
    made = plan(None, gpus=("RTX 5090",))
    assert (str(made.target.tensorflow), str(made.target.cuda)) == ("2.23.0", "12.9")
    assert {"nvidia-nccl-cu12==2.31.1", "nvidia-cudnn-cu12==9.10.2.21"} <= set(made.requirements)
    assert "nvidia-nccl-cu12==2.30.7" not in made.requirements
    assert "untested" in made.warnings[0]


def test_a_team_overrides_only_the_keys_that_it_gives(monkeypatch):
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(SAMPLE))
    made = plan("2.8")
    assert {"cudatoolkit 11.2.*", "cudnn 8.2.*"} <= set(made.conda_specs)
    assert [cap for cap in made.caps if cap.startswith("numpy")] == ["numpy<1.24"]
    assert any("tested CUDA 11.2 and cuDNN 8.1: our cluster" in reason for reason in made.reasons)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("matrices/releases.toml", "[[release]]\nseries = 2.10", "1: `series` must be text in quotes"),
        ("matrices/releases.toml", '[[release]]\nseries = "2.8"\ncudn = "8"', "`cudn` is not a key"),
        ("matrices/releases.toml", '[[release]]\nseries = "2.30"', "`source` is missing"),
        ("matrices/releases.toml", "[[releases]]", "`releases` is not one of this file's tables"),
        ("matrices/releases.toml", "format = 2", "has format 2"),
        ("matrices/gpus.toml", 'card = [{capability = "8.6", pattern = "("}]', "`pattern` cannot be"),
        ("matrices/gpus.toml", 'ambiguous_card = [{pattern = "A"}]', "`choices` is missing"),
        ("matrices/kernels.toml", 'kernels = [{cpp = "8.0 + PTX"}]', "`cpp` cannot be"),
        ("recipes/caps.toml", "[[cap", "not valid TOML"),
        ("recipes/stacks.toml", '[[stack]]\nname = "a"\nextends = "a"', "extends this one"),
    ],
)  # fmt: skip
def test_a_fault_in_a_teams_file_is_named(tmp_path, monkeypatch, name, text, expected):
    write_team_file(tmp_path, monkeypatch, name, text)
    with pytest.raises(BadRequest, match=re.escape(expected)) as refusal:
        load_matrix()
    assert str(tmp_path / name) in str(refusal.value)


def test_a_team_folder_that_holds_nothing_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path / "misspelt"))
    with pytest.raises(BadRequest, match="has no folder named matrices or recipes"):
        load_matrix()


def shipped_rows():
    for name, tables in MATRIX_FILES.items():
        document = tomli.loads((shipped_data_dir() / name).read_text(encoding="utf-8"))
        for table in tables:
            rows = document[table] if isinstance(document[table], list) else [document[table]]
            yield from ((name, table, row) for row in (rows[0], rows[len(rows) // 2], rows[-1]))


scalars = st.sampled_from(["", "2.8", "3.99", "<2", "===x", "linux-64", "pip"]) | st.text(max_size=5)
values = scalars | st.integers() | st.booleans() | st.dates() | st.lists(scalars, max_size=2)


@settings(max_examples=120)
@given(shipped=st.sampled_from(list(shipped_rows())), value=values, data=st.data())
def test_no_value_in_a_teams_row_gives_a_traceback(tmp_path_factory, shipped, value, data):
    name, table, row = shipped
    text = tomlkit.dumps({table: [{**row, data.draw(st.sampled_from(sorted(row))): value}]})
    with pytest.MonkeyPatch.context() as monkeypatch:
        write_team_file(tmp_path_factory.mktemp("team"), monkeypatch, name, text)
        try:
            outcome = plan("2.8", gpus=("RTX 3060",), driver="570", packages=("tensorflow-text",)).reasons
        except BadRequest as refusal:
            outcome = refusal.hint
    assert outcome

import json
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.importer.import_project import import_project
from tfenv.importer.readers.dispatch import MAX_DEPENDENCIES
from tfenv.importer.readers.requirements_txt import MAX_INCLUDED_FILES
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request

CASES = Path(__file__).parents[3] / "shared" / "cases" / "projects"
MATRIX = load_matrix()


def imported(path, platform="linux-64", **flags):
    def planner(request):
        return (make_plan(request, Host(platform), MATRIX),)

    return import_project(path, Request(**flags), MATRIX, planner, platform=platform)


@pytest.fixture
def read(tmp_path):
    def run(text, name="requirements.txt", **flags):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return imported(tmp_path / name, **flags)

    return run


def real_cases():
    index = CASES / "cases.toml"
    return tomli.loads(index.read_text(encoding="utf-8"))["case"] if index.exists() else []


@pytest.mark.skipif(not CASES.is_dir(), reason="the real projects' files are not here")
@pytest.mark.parametrize("case", real_cases(), ids=lambda case: case["dir"])
def test_a_real_project_gets_its_release(cli, case):
    done = cli("plan", "--from", CASES / case["dir"], "--platform", "linux-64", "--device", "cpu", "--json")
    plan = json.loads(done.stdout)
    assert f"{plan['tensorflow']}.".startswith(f"{case['expected_tf']}.")
    assert plan["python"] == case.get("expected_python", plan["python"])


@pytest.mark.parametrize(
    ("line", "carried"),
    [
        ("Flask_Cors == 3.0.10  # web", "flask-cors==3.0.10"),
        ("tqdm==4.6 \\\n  --hash=sha256:aa \\\n  --hash=sha256:bb", "tqdm==4.6"),
        ("tqdm>=4.6.*", "tqdm>=4.6"),
        ("tqdm===4.6", "tqdm==4.6"),
        ("tqdm=4.6", "tqdm==4.6.*"),
        ("tqdm=4.6=pyhd3eb1b0_0", "tqdm==4.6"),
        ("tqdm      4.6.1   pyhd3eb1b0_0    conda-forge", "tqdm==4.6.1"),
        ("Package  Version\n-------- -------\ntqdm     4.6.1", "tqdm==4.6.1"),
        ("@EXPLICIT\nhttps://packages.example/noarch/tqdm-4.6.1-py_0.tar.bz2#abc", "tqdm==4.6.1"),
        ("tqdm @ file:///C:/ci/tqdm_1635330843403/work", "tqdm"),
        ("sklearn==0.0", "scikit-learn"),
        ("torch==1.13.1+cu117", "torch==1.13.1"),
        ("pywin32==306", 'pywin32==306; sys_platform == "win32"'),
        ("six; os.name == 'nt'", 'six; os_name == "nt"'),
        ("-e git+https://git.example/a.git@v1#egg=Lab", "lab @ git+https://git.example/a.git@v1"),
        ("git+https://git.example/a.git", "git+https://git.example/a.git"),
        ("tqdm>=4\ntqdm<5", "tqdm<5,>=4"),
        ("protobuf==4.21.1", "protobuf<3.21"),
        ("keras==2.13.1", "keras==2.8.*"),
        ("\ufefftqdm\xa0==\xa04.6", "tqdm==4.6"),
    ],
)
def test_a_line_is_carried_over(read, line, carried):
    assert read(f"tensorflow==2.8.0\n{line}\n").request.packages == (carried,)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("pkg-resources==0.0.0", "operating system"),
        ("nvidia-cudnn-cu11==8.5.0.96", "GPU libraries"),
        ("cudatoolkit=11.3.1=h59b6b97_2", "GPU libraries"),
        ("unheard-of=1.0=h2bbff1b_0", "conda library"),
        ("tensorflow-estimator==2.15.0", "part of TensorFlow"),
        ("-e .", "`tfenv add -e "),
        ("wheels/lab-1.0-py3-none-any.whl", "local file"),
        ("--extra-index-url https://packages.example/simple", "your own pip"),
        ("--pre", "option for pip"),
        ("lab @ git+https://${TOKEN}@git.example/a.git", "environment variable"),
        ("please install by hand!", "cannot read"),
        ("six; " + "(" * 900 + "os_name == 'nt'" + ")" * 900, "cannot read"),
        ("x" * 3000, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_dropped_line_is_listed_with_its_reason(read, line, reason):
    result = read(f"tensorflow==2.8.0\n{line}\n")
    (change,) = result.changes
    assert (result.request.packages, change.line, change.replacement) == ((), line, None)
    assert reason in change.reason


FILES = {
    "environment.yml": """\
name: old
dependencies:
  - python>=3.7, <=3.8
  - conda-forge::cudnn=8.1
  - matplotlib-base >=3.3,<4
  - mkl
  - pip:
      - tensorflow~=2.6.0
      - tqdm==4.62.3
""",
    "pyproject.toml": """\
[project]
requires-python = "==3.8"
dependencies = ["tensorflow==2.6.*", "matplotlib>=3.3,<4", "tqdm==4.62.3"]
optional-dependencies = {test = ["pytest"]}
""",
    "poetry.toml": """\
[tool.poetry.dependencies]
python = "~3.8"
tensorflow = [{version = "~2.6", platform = "linux"}, {version = "~2.13", platform = "darwin"}]
matplotlib = "^3.3"
tqdm = {version = "4.62.3"}
rich = {version = "*", optional = true}
""",
    "Pipfile": """\
[packages]
tensorflow = "2.6"
matplotlib = ">=3.3, <4"
tqdm = "==4.62.3"
[requires]
python_version = "3.8.10"
""",
    "setup.cfg": """\
[options]
python_requires = ">=3.6, <3.9"  ; no wheels later
install_requires =
\ttensorflow>=2.4,<2.7; platform.machine != 'arm64'
\tmatplotlib>=3.3,<4  # 100% needed
\ttqdm==4.62.3
""",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n")]
)
def test_every_format_gives_the_same_request(read, name, encoding, line_end):
    request = read(FILES[name].replace("\n", line_end).encode(encoding), name).request
    packages = ("matplotlib<4,>=3.3", "tqdm==4.62.3")
    assert request == Request("2.6", "3.8", packages=packages, prefer_date=date(2022, 5, 23))


@pytest.mark.parametrize(
    ("text", "release", "python"),
    [
        pytest.param("tensorflow==2.16.1\nnumpy==1.24.3", "2.16.1", "3.11", id="python-fits-the-pins"),
        pytest.param("tensorflow>=2,<2.12\nkeras==2.9.0", "2.9", "3.10", id="release-fits-the-pins"),
        pytest.param("tensorflow-gpu\ncudatoolkit=10.1", "2.3", "3.8", id="release-fits-the-cuda"),
        pytest.param(
            "tensorflow @ file:///tensorflow-2.8.0-cp37-cp37m-linux_x86_64.whl", "2.8.0", "3.7", id="wheel"
        ),
        pytest.param("tensorflow=2.4.1=gpu_py37ha2e99fa_0", "2.4.1", "3.7", id="build-string"),
        pytest.param("tensorflow-gpu==1.15.1", "1.15", "3.7", id="withdrawn-patch"),
        pytest.param("tf-nightly==2.9.0.dev20220301", "2.9", "3.10", id="nightly"),
        pytest.param("tensorflow==2.4.0\ntensorflow-gpu==2.3.0", "2.3.0", "3.8", id="gpu-line-wins"),
        pytest.param("tensorflow-estimator==2.5.0", "2.5", "3.9", id="implied"),
        pytest.param("python=2.7\ntensorflow==1.14.0", "1.14.0", "3.6", id="python-2"),
    ],
)
def test_the_release_and_the_python(read, text, release, python):
    request = read(text).request
    assert (request.tensorflow, request.python) == (release, python)


def test_the_cpu_distribution_asks_for_the_cpu_unless_a_flag_says_otherwise(read):
    assert read("tensorflow-cpu==2.16.1").request.device == "cpu"
    assert read("tensorflow-cpu==2.16.1", device="gpu").request.device == "gpu"


def test_markers_are_judged_for_the_target(read):
    text = "tensorflow==2.10.*; sys_platform == 'win32'\ntensorflow==2.15.*; sys_platform != 'win32'"
    assert read(text, platform="win-64").request.tensorflow == "2.10"
    assert read(text, platform="linux-64").request.tensorflow == "2.15"


OLD = "tensorflow_gpu==2.2.0\nnumpy==1.18.4\nscipy==1.4.1\ntqdm==4.46.1\ntensorflow-addons==0.10.0\n"


def test_a_card_that_is_too_new_is_offered_the_cpu_or_a_release_that_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.txt").write_text(OLD, encoding="utf-8")
    machine = ["--gpu", "RTX 4090", "--platform", "linux-64"]
    refused = cli("plan", "--from", "old.txt", *machine)
    assert refused.returncode == 2
    offers = [offer.split() for offer in refused.stderr.split("`") if offer.startswith("--from old.txt")]
    assert sorted(offer[2] for offer in offers) == ["--device", "--tf"]
    for offer in offers:
        assert cli("plan", *offer, *machine).returncode == 0


def test_another_release_lists_the_pins_that_it_relaxes(read):
    result = read(OLD, tensorflow="2.18")
    assert result.request.packages == ("numpy<2", "scipy", "tqdm==4.46.1")
    assert [change.line for change in result.changes] == [line for line in OLD.split() if "tqdm" not in line]


def test_the_scientific_packages_move_only_if_numpy_must_pass_one_of_its_breaks(read):
    text = "tensorflow==2.5.0\nnumpy==1.19.5\npandas==1.1.5"
    assert read(text, tensorflow="2.12").request.packages == ("numpy<1.24", "pandas==1.1.5")
    assert read(text, tensorflow="2.18").request.packages == ("numpy<2", "pandas")


def test_with_takes_the_place_of_the_projects_own_line(read):
    assert read(OLD, packages=("TQDM>=4.60",)).request.packages[-2:] == (
        "tensorflow-addons==0.10.0",
        "TQDM>=4.60",
    )


def test_includes_and_constraints(read, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "base.txt").write_text("-r tf.txt\ntqdm\n", encoding="utf-8")
    (tmp_path / "more" / "tf.txt").write_text("tensorflow==2.8.0", encoding="utf-16")
    (tmp_path / "pins.txt").write_text("tqdm==4.6\nunused==1\n", encoding="utf-8")
    assert read("-c pins.txt\n--requirement=more\\base.txt\n").request.packages == ("tqdm==4.6",)


def test_a_folder_gives_the_file_that_names_tensorflow_and_no_code_runs(tmp_path):
    (tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", encoding="utf-8")
    with pytest.raises(BadRequest, match="does not say which TensorFlow"):
        imported(tmp_path)
    (tmp_path / "requirements.txt").write_text("-e .\n", encoding="utf-8")
    (tmp_path / "Requirements-GPU.txt").write_text("tensorflow==2.8.0\n", encoding="utf-8")
    (tmp_path / ".python-version").write_text("3.9.7\n", encoding="utf-8")
    assert imported(tmp_path).request == Request("2.8.0", "3.9", prefer_date=date(2022, 11, 16))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("requirements.txt", "-r ./requirements.txt", "in a loop"),
        ("requirements.txt", "-r missing.txt", "not a file"),
        ("requirements.txt", "-r empty.txt\n" * (MAX_INCLUDED_FILES + 1), "limit of 32 files"),
        ("requirements.txt", "six\n" * (MAX_DEPENDENCIES + 1), "limit of 5000 lines"),
        ("requirements.txt", "numpy", "does not say which TensorFlow"),
        ("requirements.txt", "tensorflow==two", "tensorflow==two"),
        ("environment.yml", "a: &a [x]\ndependencies: [*a, *a]", "alias"),
        ("environment.yml", "dependencies: " + "[" * 100 + "]" * 100, "nested deeper"),
        ("environment.yml", "name: x", "no list of `dependencies`"),
        ("Pipfile", "[packages", "not valid TOML"),
        ("setup.cfg", "install_requires = x", "not a valid setup.cfg"),
        ("setup.py", "", "never runs"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_its_cause(read, tmp_path, name, text, said):
    (tmp_path / "empty.txt").touch()
    with pytest.raises(BadRequest) as refusal:
        read(text, name)
    assert said in f"{refusal.value} {refusal.value.context} {refusal.value.hint}"


def test_a_listed_line_cannot_drive_the_terminal(read):
    (change,) = read("tensorflow==2.8.0\n\x1b[2Jsix").changes
    assert str(change).isprintable()


@pytest.mark.parametrize(
    "place", ["me:{}@packages.example", "packages.example/t/{}/x", "packages.example?token={}"]
)
def test_a_listed_line_shows_no_credential(read, place):
    (change,) = read(f"tensorflow==2.8.0\n-i https://{place.format('hunter22' * 20)}").changes
    assert "hunter22" not in str(change)


PIECES = [
    *("tensorflow", "python", "numpy", "keras", "tensorflow-hub", "cudatoolkit", "tensorflow-estimator", "x"),
    *(
        "==",
        "=",
        ">=",
        "<",
        "~=",
        "!=",
        "===",
        "^",
        "~",
        "*",
        ".*",
        "|",
        ",",
        "+a",
        "rc1",
        "!",
        "::",
        " ",
        ";",
        "@",
    ),
    *(
        "2",
        "2.8",
        "3.9",
        "1.2.3",
        "0",
        "[",
        "]",
        "-r ",
        "-e ",
        "git+https://h/r",
        "#egg=",
        "file:///x-1.0",
        ".whl",
    ),
    *("os_name=='nt'", "python_version~='x'", "\\", "'"),
]
LINES = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(st.characters(codec="utf-8"))
NAMED = st.tuples(st.sampled_from(PIECES[:8]), LINES)
FRAMES = {
    "requirements.txt": lambda pairs: "\n".join(map("".join, pairs)),
    "environment.yml": lambda pairs: json.dumps({"dependencies": [*map("".join, pairs), {"pip": pairs}]}),
    "pyproject.toml": lambda pairs: (
        "[tool.poetry.dependencies]\n"
        + "\n".join(
            f"{name} = {{version = {json.dumps(rest)}, python = {json.dumps(rest)}}}" for name, rest in pairs
        )
    ),
    "Pipfile": lambda pairs: (
        "[packages]\n" + "\n".join(f"{name} = {json.dumps(rest)}" for name, rest in pairs)
    ),
    "setup.cfg": lambda pairs: "[options]\ninstall_requires =\n " + "\n ".join(map("".join, pairs)),
}


@pytest.mark.parametrize("name", FRAMES)
@settings(max_examples=60)
@given(pairs=st.lists(NAMED, max_size=4), noise=st.just(b"") | st.binary(max_size=20))
def test_no_file_gives_a_traceback_or_a_line_that_pip_cannot_read(read, name, pairs, noise):
    with suppress(BadRequest):
        request = read(FRAMES[name]([*pairs, ("tensorflow", "==2.8.0")]).encode() + noise, name).request
        assert Version(request.python).major == 3
        assert all("://" in line or Requirement(line) for line in request.packages)

import json
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfenv.errors import BadRequest
from tfenv.project.editing import ProjectEdit, edit_project
from tfenv.project.file import find_project, read_project
from tfenv.project.template import render_project
from tfenv.request import Request

SAMPLE = Path(__file__).parents[1] / "samples" / "tfenv-v1.toml"
SAMPLE_REQUEST = Request(
    tensorflow="2.10",
    python="3.10",
    device="gpu",
    backend="pip",
    platforms=("linux-64", "win-64"),
    gpus=("RTX 3060", "8.0"),
    driver="470.82",
    glibc="2.17",
    packages=("pandas<2", "scipy"),
    as_of=date(2022, 12, 20),
)


def project_of(folder, text, encoding="utf-8"):
    (folder / "tfenv.toml").write_bytes(text.encode(encoding))
    return read_project(folder / "tfenv.toml")


def render_with_packages(project, lines):
    return edit_project(project, ProjectEdit(add_packages=lines))[1]


def test_the_stored_sample_of_format_1_still_opens():
    project = read_project(SAMPLE)
    assert (project.name, project.request, project.matrix_dir) == ("thesis", SAMPLE_REQUEST, SAMPLE.parent)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_it_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = "# Müller\n\n" + SAMPLE.read_text(encoding="utf-8")
    text = text.replace('device = "gpu"', 'Device = "GPU"').replace("as-of", "as_of").replace("\n", "\r\n")
    assert project_of(tmp_path, text, encoding).request == SAMPLE_REQUEST


def test_a_project_is_found_from_a_folder_inside_it_and_named_after_its_own(tmp_path):
    project_of(tmp_path, "")
    (tmp_path / "a" / "b").mkdir(parents=True)
    found = find_project(tmp_path / "a" / "b")
    assert (found.directory, found.name, found.request) == (tmp_path, tmp_path.name, Request())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('platform = "win-64"', "Did you mean `platforms`?"),
        ('tensorflow = "2.8"', "Did you mean `tf`?"),
        ('pyhton = "3.9"', "Did you mean `python`?"),
        ("dependencies = []", "Did you mean `packages`?"),
        ('[tfenv]\ntf = "2.8"', "Remove the heading [tfenv]"),
        ("tf = 2.8.4", 'tf = "2.8.4"'),
        ("tf = true", "`tf` in"),
        ('device = "tpu"', "auto, gpu or cpu"),
        ("packages = [[1]]", "a list of texts"),
        ('as-of = "01/02/2024"', "with the year first"),
        ('tf = "2.8"\nTF = "2.9"', "twice"),
        ("new-key = 1\nformat = 2", "Upgrade tfenv"),
        ('matrix-dir = "nowhere"', "not a folder"),
        ("packages = " + "[" * 5000 + "]" * 5000, "nested deeper"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named(tmp_path, text, said):
    with pytest.raises(BadRequest) as refusal:
        project_of(tmp_path, text)
    assert said in f"{refusal.value} {refusal.value.hint}"


def test_adding_packages_keeps_comments_and_line_ends(tmp_path):
    before = SAMPLE.read_text(encoding="utf-8")
    project = project_of(tmp_path, before.replace("\n", "\r\n"))
    after = before.replace("pandas<2", "Pandas<1.5").replace('"scipy",\n', '"scipy",\n    "tqdm",\n')
    assert render_with_packages(project, ["Pandas<1.5", "tqdm", "scipy"]) == after.replace("\n", "\r\n")


@pytest.mark.parametrize("text", ["", "tf = 2.10", "packages = []", 'Packages = "six"', "packages = [\n]\n"])
def test_a_package_can_be_added_to_any_valid_file(tmp_path, text):
    project = project_of(tmp_path, text)
    line = 'colorama; os_name == "nt"'
    added = project_of(tmp_path, render_with_packages(project, [line])).request
    assert added.packages == (*project.request.packages, line)
    assert added.tensorflow == project.request.tensorflow


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).map(str.strip).filter(bool)


@given(name=TEXTS, packages=st.lists(TEXTS, unique=True), card=TEXTS)
def test_any_text_comes_back_from_a_new_file_as_it_went_in(tmp_path, name, packages, card):
    request = Request(tensorflow="2.10", gpus=(card,), packages=tuple(packages))
    project = project_of(tmp_path, render_project(name, request))
    assert (project.name, project.request) == (name, request)


KEYS = st.sampled_from(
    ["format", "name", "tf", "device", "packages", "gpus", "as-of", "matrix-dir", "x", '""']
)
VALUES = st.sampled_from(
    ["1", "2.10", "nan", "true", "[]", "[1, {}]", "{a = 1}", "07:00:00", "2022-12-20T10:00:00Z"]
)


@given(st.lists(st.tuples(KEYS, VALUES | st.text().map(json.dumps)).map(" = ".join) | TEXTS, max_size=4))
def test_no_file_gives_a_traceback(tmp_path, lines):
    with suppress(BadRequest):
        project = project_of(tmp_path, "\n".join(lines))
        assert "tqdm" in project_of(tmp_path, render_with_packages(project, ["tqdm"])).request.packages


def test_init_writes_what_was_asked_for(cli, tmp_path):
    flags = ["--tf", "2.10", "--platform", "linux-64", "--platform", "win-64", "--gpu", "RTX 3060"]
    done = cli("init", tmp_path / "lab", *flags, "--driver", "535.54", "--with", "pandas<2", "--json")
    assert [plan["platform"] for plan in json.loads(done.stdout)["plans"]] == ["linux-64", "win-64"]
    project = find_project(tmp_path / "lab")
    assert project.name == "lab"
    assert project.request == Request(
        "2.10",
        "3.10",
        platforms=("linux-64", "win-64"),
        gpus=("RTX 3060",),
        driver="535.54",
        packages=("pandas<2",),
    )


def test_inside_a_project_plan_needs_no_arguments(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("init", "--device", "cpu").returncode == 0
    written = find_project(tmp_path).request
    planned = json.loads(cli("plan", "--json").stdout)
    assert planned["tensorflow"].startswith(f"{written.tensorflow}.")
    assert (planned["python"], planned["device"]) == (written.python, "cpu")


def test_init_overwrites_only_when_told_to(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tfenv.toml").write_text("not toml", encoding="utf-8")
    assert cli("init", "--tf", "2.8").returncode == 2
    assert cli("init", "--tf", "2.8", "--python", "3.12", "--force").returncode == 2
    assert (tmp_path / "tfenv.toml").read_text(encoding="utf-8") == "not toml"
    assert cli("init", "--tf", "2.8", "--force").returncode == 0
    assert find_project(tmp_path).request.tensorflow == "2.8"


def test_init_from_an_old_project_leaves_credentials_out(cli, tmp_path):
    lines = "tensorflow==2.3.0\nsklearn\nlab @ git+https://me:hunter22@git.example/lab.git@v1\n"
    (tmp_path / "requirements.txt").write_text(lines, encoding="utf-8")
    done = cli("init", tmp_path, "--from", tmp_path, "--offline")
    request = find_project(tmp_path).request
    assert (request.tensorflow, request.python) == ("2.3.0", "3.8")
    assert request.packages == ("scikit-learn", "lab @ git+https://git.example/lab.git@v1")
    assert "hunter22" not in done.stdout + done.stderr

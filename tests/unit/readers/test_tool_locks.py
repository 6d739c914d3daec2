import json

import pytest

from tests.unit.readers.reading import read_file, summarize
from tfenv.errors import BadRequest
from tfenv.importer.model import FileKind

PRIVATE = "https://private.example/simple"
UV_LOCK = f"""
version = 1
requires-python = ">=3.9"
[[package]]
name = "ferry"
source = {{ editable = "." }}
dependencies = [
    {{ name = "tensorflow", extra = ["plot"] }}, {{ name = "member" }},
    {{ name = "secret" }}, {{ name = "lab" }},
    {{ name = "numpy", version = "1.0", marker = "python_full_version < '3.11'" }},
    {{ name = "numpy", version = "2.0", marker = "python_full_version >= '3.11'" }},
    {{ name = "winonly", marker = "sys_platform == 'win32'" }},
]
dev-dependencies = {{ dev = [{{ name = "pytest" }}] }}
[[package]]
name = "tensorflow"
version = "2.15.1"
source = {{ registry = "{PRIVATE}" }}
optional-dependencies = {{ plot = [{{ name = "pydot" }}], other = [{{ name = "unused" }}] }}
[[package]]
name = "member"
source = {{ editable = "libs/member" }}
[[package]]
name = "secret"
version = "1"
source = {{ registry = "{PRIVATE}" }}
[[package]]
name = "lab"
source = {{ git = "https://git.example/lab?subdirectory=a&tag=v1#abc" }}
[[package]]
name = "winonly"
version = "1"
dependencies = [{{ name = "below" }}]
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
    for name, version in [
        ("numpy", 1.0),
        ("numpy", 2.0),
        ("below", 1),
        ("pydot", 1),
        ("unused", 1),
        ("pytest", 1),
    ]
)


def poetry_package(name, rest=""):
    return f'[[package]]\nname = "{name}"\nversion = "1.0"\n{rest}\n'


def test_a_uv_lock_gives_each_system_its_own_packages(tmp_path):
    file = read_file(tmp_path, "uv.lock", UV_LOCK)
    assert (file.kind, file.own_name) == (FileKind.LOCK, "ferry")
    assert summarize(file) == [
        *("python>=3.9", "-ferry", "tensorflow==2.15.1", "-member", "-secret"),
        "lab @ git+https://git.example/lab@abc#subdirectory=a",
        'winonly==1; sys_platform == "win32"',
        'numpy==1.0; python_version < "3.11"',
        'numpy==2.0; python_version >= "3.11"',
        'below==1; sys_platform == "win32"',
        *("pydot==1", "pytest==1 (dev)"),
    ]


def test_an_old_poetry_lock_has_categories(tmp_path):
    needs = '[package.dependencies]\nb = {version = "*", markers = "sys_platform == \'win32\'"}'
    lock = (
        poetry_package("a", f'category = "main"\n{needs}')
        + poetry_package("b", 'category = "main"')
        + poetry_package("c", 'category = "dev"')
        + poetry_package("d", 'category = "main"\noptional = true')
        + poetry_package("e", f'source = {{type = "legacy", url = "{PRIVATE}"}}')
        + poetry_package(
            "f", 'source = {type = "git", url = "https://git.example/f", resolved_reference = "abc"}'
        )
        + poetry_package("g", 'dependencies = {h = "*"}')
        + poetry_package("h", 'dependencies = {g = "*"}')
    )
    assert summarize(read_file(tmp_path, "poetry.lock", lock)) == [
        *("a==1.0", 'b==1.0; sys_platform == "win32"', "c==1.0 (dev)", "d==1.0 (optional)", "-e"),
        *("f @ git+https://git.example/f@abc", "g==1.0", "h==1.0"),
    ]


def test_a_backport_for_other_pythons_is_left_out(tmp_path):
    needs = 'dependencies = {typing = {version = "*", python = ">=2.7,<2.8 || >=3.4,<3.5"}}'
    lock = poetry_package("a", needs) + poetry_package("typing")
    assert summarize(read_file(tmp_path, "poetry.lock", lock)) == ["a==1.0"]


def test_a_poetry_lock_with_no_groups_takes_them_from_the_project(tmp_path):
    lock = poetry_package("a") + poetry_package("b", 'dependencies = {c = "*"}') + poetry_package("c")
    project = """
        [tool.poetry]
        name = "ferry"
        dependencies = {a = {version = "*", python = "<3.9"}}
        group.test.dependencies = {b = "*"}
    """
    file = read_file(tmp_path, "poetry.lock", lock, {"pyproject.toml": project})
    assert summarize(file) == ['a==1.0; python_version < "3.9"', "b==1.0 (test)", "c==1.0 (test)"]
    assert file.own_name == "ferry"


def test_a_new_poetry_lock_has_groups_and_markers(tmp_path):
    lock = (
        poetry_package("a", 'groups = ["main", "dev"]\nmarkers = {main = "os_name == \'nt\'"}')
        + poetry_package("b", 'groups = ["dev"]')
        + poetry_package("c", 'groups = ["main"]\noptional = true\nmarkers = "extra == \'plot\'"')
        + poetry_package("d", 'groups = ["main"]\nmarkers = "python_version < \'3\'"')
    )
    expected = ['a==1.0; sys_platform == "win32"', "b==1.0 (dev)", "c==1.0 (optional)"]
    assert summarize(read_file(tmp_path, "poetry.lock", lock)) == expected


def test_a_pipfile_lock_keeps_private_names_off_the_public_index(tmp_path):
    sources = [{"name": "pypi"}, {"name": "ours", "url": PRIVATE}]
    lock = {
        "_meta": {"requires": {"python_version": "3.7"}, "sources": sources},
        "default": {
            "tensorflow": {"version": "==1.15.0", "index": "ours", "hashes": ["sha256:aa"]},
            "secret": {"version": "==1", "index": "ours"},
            "six": {"version": "==1", "index": "pypi", "markers": "os_name == 'nt'"},
        },
        "develop": {"six": {"version": "==1"}, "pytest": {"version": "==5"}},
    }
    expected = [
        "python==3.7",
        "tensorflow==1.15.0",
        "-secret",
        'six==1; os_name == "nt"',
        "pytest==5 (develop)",
    ]
    assert summarize(read_file(tmp_path, "Pipfile.lock", json.dumps(lock))) == expected
    sources.reverse()
    assert summarize(read_file(tmp_path, "Pipfile.lock", json.dumps(lock)))[-1] == "-pytest"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("uv.lock", "version = 2", "reads version 1"),
        ("poetry.lock", "package = 1", "no list"),
        ("Pipfile.lock", "{", "not valid JSON"),
        ("Pipfile.lock", "[]", "no `default`"),
        ("yarn.lock", "", "does not read"),
    ],
)
def test_a_broken_lock_is_refused(tmp_path, name, text, said):
    with pytest.raises(BadRequest, match=said):
        read_file(tmp_path, name, text)

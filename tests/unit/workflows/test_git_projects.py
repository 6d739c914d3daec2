"""`--from` takes a git address. The repositories here are real, and on this machine."""

import base64
import os
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.unit.workflows.toys import PYTHON, TENSORFLOW
from tfenv import api
from tfenv.errors import BadRequest
from tfenv.network.git_addresses import parse_git_address
from tfenv.progress import Progress
from tfenv.util.git import has_git, run_git
from tfenv.workflows.steps.git_projects import using_old_project
from tfenv.workflows.steps.requests import RequestOptions

PASSWORD = "open=sesame"
TOY_FLAGS = ("--device", "cpu", "--python", PYTHON)


def git(folder, *words):
    if not has_git():
        pytest.skip("needs git")
    argv = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", *words]
    return subprocess.run(argv, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Change")


def keep_clone(address):
    with using_old_project(RequestOptions(), address, Progress(), keep=True) as asked:
        return asked.from_path


@pytest.fixture
def origin(tmp_path_factory):
    """A repository whose first commit, `v1`, needs only TensorFlow. The second adds pandas."""
    folder = tmp_path_factory.mktemp("server") / "model.git"
    git(folder.parent, "init", folder.name)
    commit(folder, {"requirements.txt": f"tensorflow=={TENSORFLOW}\n"})
    git(folder, "tag", "v1")
    git(folder, "branch", "old/first")
    commit(folder, {"requirements.txt": f"tensorflow=={TENSORFLOW}\npandas\n"})
    return folder


class _NeedsLogin(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(f'ada:{PASSWORD}'.encode()).decode()}":
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def private_address(origin):
    """The same repository behind a password. The address has a place for the login."""
    git(origin, "update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_NeedsLogin, directory=origin.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://{{}}127.0.0.1:{server.server_port}/model.git/.git"
        server.shutdown()


@pytest.mark.parametrize(("text", "url", "name", "ref"), [
    ("https://example.org/lab/model.git", "https://example.org/lab/model.git", "model", None),
    ("https://example.org/lab/model/?tab=readme", "https://example.org/lab/model/", "model", None),
    ("git+https://ada:p@ss@example.org/model@fix/keras", "https://example.org/model", "model", "fix/keras"),
    ("ssh://git@example.org:22/lab/model.git@v1", "ssh://git@example.org:22/lab/model.git", "model", "v1"),
    ("git@example.org:model.git@39a4089", "git@example.org:model.git", "model", "39a4089"),
])  # fmt: skip
def test_an_address_is_taken_apart(text, url, name, ref):
    address = parse_git_address(text)
    assert (address.url, address.name, address.ref) == (url, name, ref)


@pytest.mark.parametrize("text", ["model", "lab/model@v1", "C:\\lab\\model", "C://lab/model", "../a:b"])
def test_a_path_is_no_address(text):
    assert parse_git_address(text) is None


@pytest.mark.parametrize(("text", "said"), [
    ("ext::some-program", "this kind of address"),
    ("ftp://example.org/model", "this kind of address"),
    ("https://example.org", "names no repository"),
    ("https://example.org/lab/..", "names no repository"),
    ("https://example.org/model@", "needs a branch"),
    ("https://example.org/model@--force", "needs a branch"),
    ("https://ada:se/cret@example.org/model", "not valid"),
    ("https://example.org/a\nb", "not valid"),
])  # fmt: skip
def test_a_faulty_address_is_refused(text, said):
    with pytest.raises(BadRequest, match=said):
        parse_git_address(text)


def test_create_keeps_a_clone_with_its_history_and_uses_it_again(origin, create, cli):
    made = create("--from", origin.as_uri(), *TOY_FLAGS)
    assert made.version_of("pandas")
    assert git("model", "rev-list", "--count", "HEAD") == "2"
    assert [path.name for path in Path.cwd().iterdir()] == ["model"]

    Path("model/notes.txt").write_text("mine")
    again = cli("create", "--from", f"{origin.as_uri()}/@v1", *TOY_FLAGS, "--no-verify")
    assert again.returncode == 0, again.stderr
    assert "uses it as it is" in again.stderr
    assert "not at v1" in again.stderr
    assert Path("model/notes.txt").read_text() == "mine"


def test_an_address_is_its_own_repository_even_with_a_folder_that_looks_like_a_token():
    url = "https://git.example.org/t/models-2024/model.git"
    assert parse_git_address(url).is_same_repository(url)


@pytest.mark.parametrize(("words", "written"), [
    (["plan"], []), (["create", "--dry-run"], []), (["lock"], ["pylock.toml"]), (["init"], ["tfenv.toml"]),
])  # fmt: skip
def test_other_commands_leave_no_clone(origin, tfenv, tmp_path_factory, monkeypatch, words, written):
    scratch = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    tfenv(*words, "--from", origin.as_uri(), *TOY_FLAGS)
    assert [path.name for path in Path.cwd().iterdir() if not path.name.startswith(".")] == written
    assert not list(scratch.glob(".tfenv-clone-*"))
    for name in written:
        assert "pandas" in Path(name).read_text()
        assert "tfenv-clone" not in Path(name).read_text()


def test_the_python_api_takes_an_address_or_a_path(origin):
    request = api.Request(device="cpu")
    assert api.plan(request, old_project=f"{origin.as_uri()}@v1").packages == ()
    assert api.plan(request, old_project=origin).packages == ("pandas",)
    with pytest.raises(BadRequest, match="takes the place"):
        api.plan(project=".", old_project=origin)


@pytest.mark.parametrize("ref", ["v1", "old/first", "commit"])
def test_a_tag_a_branch_or_a_commit_is_checked_out(origin, ref):
    first = git(origin, "rev-parse", "v1")
    folder = keep_clone(f"{origin.as_uri()}@{first[:8] if ref == 'commit' else ref}")
    assert git(folder, "rev-parse", "HEAD") == first
    assert (folder / "requirements.txt").read_text() == f"tensorflow=={TENSORFLOW}\n"


@pytest.mark.parametrize(("ending", "flags", "exit_code", "said"), [
    ("@v9", [], 2, "Cannot check out v9"),
    ("/nowhere", [], 1, "Cannot download"),
    ("", ["--offline"], 2, "needs the network"),
])  # fmt: skip
def test_a_failed_clone_leaves_nothing(origin, cli, ending, flags, exit_code, said):
    done = cli("create", "--from", origin.as_uri() + ending, *flags)
    assert (done.returncode, said in done.stderr) == (exit_code, True)
    assert list(Path.cwd().iterdir()) == []


def test_another_folder_of_that_name_is_never_touched(origin, cli):
    git(".", "init")
    git(".", "remote", "add", "origin", origin.as_uri())  # the folder above it does not count
    Path("model").mkdir()
    done = cli("create", "--from", origin.as_uri())
    assert (done.returncode, "is not a clone of" in done.stderr) == (2, True)
    assert list(Path("model").iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs links or a POSIX shell")
def test_the_users_git_settings_run_no_hook_and_no_lfs_filter(origin, cli, tmp_path):
    commit(origin, {".gitattributes": "*.h5 filter=lfs\n", "weights.h5": "pointer", ".gitmodules": ""})
    hook, marker = Path.home() / "post-checkout", tmp_path / "ran"
    hook.write_text(f"#!/bin/sh\ntouch '{marker}'\n")
    hook.chmod(0o755)
    git(".", "config", "--global", "core.hooksPath", str(hook.parent))
    git(".", "config", "--global", "filter.lfs.smudge", str(hook))

    done = cli("create", "--from", f"{origin.as_uri()}@HEAD", *TOY_FLAGS, "--no-verify")

    assert done.returncode == 0, done.stderr
    assert (marker.exists(), Path("model/weights.h5").read_text()) == (False, "pointer")
    assert "`git lfs pull`" in done.stderr
    assert "`git submodule update --init`" in done.stderr
    git(".", "clone", origin.as_uri(), "plain")
    assert marker.exists()


def test_a_password_is_used_but_never_stored(private_address):
    git(".", "config", "--global", "credential.helper", "store")
    folder = keep_clone(private_address.format(f"ada:{PASSWORD}@"))
    assert (folder / "requirements.txt").is_file()
    assert keep_clone(private_address.format("")) == folder
    for path in (*folder.rglob("*"), *Path.home().glob(".git*")):
        assert path.is_dir() or b"sesame" not in path.read_bytes(), path


@pytest.mark.parametrize("login", ["", "ada:wrong-secret@", "wrong-secret@"])
def test_a_missing_or_wrong_password_is_neither_asked_for_nor_shown(private_address, cli, login):
    done = cli("plan", "--from", private_address.format(login), "--json", "--verbose")
    assert (done.returncode, "asks for no password" in done.stderr) == (1, True)
    assert "wrong-secret" not in done.stdout + done.stderr


@pytest.mark.skipif(not has_git(), reason="needs git")
def test_a_projects_own_file_named_git_is_not_run(tmp_path, monkeypatch):
    for name in ("git", "git.exe"):
        (tmp_path / name).write_text("#!/bin/sh\necho the project")
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".", prepend=os.pathsep)
    assert run_git(["--version"], cwd=tmp_path).stdout.startswith("git version")

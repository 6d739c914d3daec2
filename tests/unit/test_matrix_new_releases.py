"""Releases newer than the matrix, and the audit, against a small index on this machine."""

import io
import json
import random
import threading
import zipfile
from dataclasses import replace
from email import message_from_string
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tfenv.errors import BadRequest, TfenvError
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.matrix.new_releases import matrix_for
from tfenv.matrix.package_index import PackageIndex
from tfenv.matrix.wheel_files import parse_wheel_file
from tfenv.plan.planner import make_plan
from tfenv.request import Request

METADATA = """\
Metadata-Version: 2.1
Name: tensorflow
Requires-Dist: numpy>=2
Requires-Dist: nvidia-cuda-runtime-cu12<13.0,>=12.8.57; extra == "and-cuda"
Requires-Dist: nvidia-cudnn-cu12<10.0,>=9.12.0.46; extra == 'and-cuda'
"""
BUILD_INFO = "[('cuda_compute_capabilities', ['sm_75', 'sm_120', 'compute_120']), ('cuda_version', '12.8.1')]"
FILES = [
    "tensorflow-2.23.0-cp313-cp313-manylinux_2_28_x86_64.whl",
    "tensorflow-2.23.0-cp315-cp315-manylinux_2_28_x86_64.whl",
    "tensorflow-2.23.0-cp313-cp313-win_amd64.whl",
    "tensorflow-2.23.1rc0-cp313-cp313-manylinux_2_28_x86_64.whl",
    "tensorflow-2.22.1-cp313-cp313-manylinux_2_28_x86_64.whl",
]


def wheel_bytes():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("tensorflow/python/platform/build_info.py", BUILD_INFO)
        archive.writestr("tensorflow/large.so", random.Random(0).randbytes(2_000_000))
        archive.writestr("tensorflow-2.23.0.dist-info/METADATA", METADATA)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, status, headers = self.server, 200, {}
        if self.path == "/simple/tensorflow/" and server.form == "html":
            body = "".join(f'<a href="../../files/{name}#sha256=0">{name}</a>' for name in FILES).encode()
        elif self.path == "/simple/tensorflow/":
            facts = {"size": len(server.wheel), "upload-time": "2027-04-01T00:00:00Z"}
            page = {"files": [{"url": f"/files/{name}", **facts} for name in FILES]}
            body, headers = (
                json.dumps(page if server.form == "json" else [1]).encode(),
                {"Content-Type": "json"},
            )
        elif self.path.endswith(".whl") and "Range" not in self.headers:
            body = server.wheel
        elif self.path.endswith(".whl"):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            status, body = 206, server.wheel[first : last + 1]
            headers = {"Content-Range": f"bytes {first}-{last}/{len(server.wheel)}"}
        elif server.form == "json":
            body = METADATA.encode()
        else:
            status, body = 404, b""
        server.sent += len(body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def index(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.form, server.wheel, server.sent = "json", wheel_bytes(), 0
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/simple")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def plan(tensorflow, **asked):
    request = Request(tensorflow, device="gpu", **asked)
    return make_plan(request, Host("linux-64"), matrix_for(request))


@pytest.mark.parametrize("form", ["json", "html"])
def test_a_newer_release_is_planned_from_its_metadata(index, form):
    index.form = form
    made = plan("2.23")
    versions = (made.target.tensorflow, made.target.python, made.target.cuda, made.target.cudnn)
    assert list(map(str, versions)) == ["2.23.0", "3.15", "12.8", "9.12"]
    assert "nvidia-cudnn-cu12==9.12.0.46" in made.requirements
    assert "untested" in made.warnings[0]
    assert not any("upstream tested" in reason for reason in made.reasons)
    assert made.era is None
    assert index.sent < len(index.wheel) / 4


def test_a_newer_patch_is_untested_too(index):
    assert "untested" in plan("2.22.1").warnings[0]


def test_a_newer_release_is_still_checked_against_the_card(index):
    with pytest.raises(BadRequest, match=r"cuDNN 9\.12 is too new") as refusal:
        plan("2.23", gpus=("V100",))
    assert "`--tf 2.22`" in refusal.value.hint


@pytest.mark.parametrize("tensorflow", ["2.23", "2.22.1"])
def test_a_newer_release_is_taken_to_have_the_newest_known_kernels(index, tensorflow):
    with pytest.raises(BadRequest, match=r"driver 555\.42\.02 or newer"):
        plan(tensorflow, gpus=("H100",), driver="535.183.01")
    assert "relies on what users report" in repr(plan(tensorflow, gpus=("RTX 5090",)).warnings)


def test_a_whole_wheel_can_be_downloaded(index):
    reader = PackageIndex()
    with reader.download_wheel(reader.wheels("tensorflow")[0]) as archive:
        assert archive.read("tensorflow/python/platform/build_info.py").decode() == BUILD_INFO


def test_a_release_that_the_index_lacks_is_refused(index):
    with pytest.raises(BadRequest, match="No TensorFlow release matches"):
        plan("2.24")


@pytest.mark.parametrize("tensorflow", ["9.9", "2.99", "3.10", "banana", "2.8.9", "2.22", "latest", None])
def test_the_index_is_asked_only_about_what_could_exist(index, tensorflow):
    assert matrix_for(Request(tensorflow)) is load_matrix()
    assert index.sent == 0


def test_an_index_that_talks_nonsense_gives_an_error(index):
    index.form = "nonsense"
    with pytest.raises(TfenvError, match="Cannot read the index's page for tensorflow"):
        plan("2.23")


@given(st.text(max_size=20), st.text("manylinux_osx0123456789.86arm", max_size=24))
def test_no_file_name_gives_a_traceback(version, tag):
    for name in (
        f"tensorflow-{version}-cp310-cp310-win_amd64.whl",
        f"tensorflow-2.8.0-cp310-cp310-{tag}.whl",
    ):
        assert all(file.python == Version("3.10") for file in parse_wheel_file(name, "", None, None))


def test_the_audit_finds_missing_releases(index, script):
    audit = script("audit").Audit(load_matrix(), PackageIndex())
    assert list(audit.missing_series()) == ["2.23: on the index, and not in matrices/releases.toml"]


def test_the_audit_finds_a_series_whose_kernels_were_never_read(index, script):
    matrix = load_matrix()
    audit = script("audit").Audit(replace(matrix, kernels=matrix.kernels[:-1]), PackageIndex())
    assert list(audit.missing_kernels()) == ["2.22: matrices/kernels.toml has no row for linux-64"]


def test_the_audit_finds_a_row_that_differs_from_its_wheel(index, script):
    matrix = load_matrix()
    differences = (
        script("audit").Audit(matrix, PackageIndex()).series_differences(matrix.release_of(Version("2.22")))
    )
    assert differences[0] == "2.22: `cuda` is 12.5, and the wheel says 12.8"
    assert "nvidia-cuda-runtime-cu12==12.8.57" in differences[1]
    assert index.sent < len(index.wheel) / 4


def test_the_audit_writes_the_wheels_file_as_it_is_stored(script):
    matrix = load_matrix()
    stored = script("audit").WHEELS_FILE.read_text(encoding="utf-8")
    rendered = script("audit_wheels").render(matrix.wheels, matrix.companion_wheels, matrix.small_wheels)
    assert rendered == stored


@pytest.mark.parametrize(
    ("tag", "megabytes", "requires", "is_listed"),
    [
        pytest.param("cp310-cp310-manylinux2010_x86_64", 191, "numpy", True, id="much-smaller"),
        pytest.param("cp310-cp310-manylinux2010_x86_64", 498, "numpy", False, id="same-size"),
        pytest.param("cp310-cp310-manylinux2010_x86_64", 0.002, "numpy", False, id="shell"),
        pytest.param("cp310-cp310-manylinux2010_x86_64", 191, "six", False, id="other-requirements"),
        pytest.param("cp310-cp310-manylinux2014_x86_64", 191, "numpy", False, id="newer-glibc"),
        pytest.param("cp39-cp39-manylinux2010_x86_64", 191, "numpy", False, id="other-python"),
    ],
)
def test_a_small_wheel_counts_only_if_it_can_replace_the_plain_one(
    script, tag, megabytes, requires, is_listed
):
    plain_name = "tensorflow-2.8.4-cp310-cp310-manylinux2010_x86_64.whl"
    wheels = {
        "tensorflow": parse_wheel_file(plain_name, "plain", 498e6, None),
        "tensorflow-cpu": parse_wheel_file(f"tensorflow_cpu-2.8.4-{tag}.whl", "small", megabytes * 1e6, None),
    }

    def read_metadata(wheel):
        return message_from_string(f"Requires-Dist: {requires if wheel.url == 'small' else 'numpy'}")

    assert bool(script("audit_wheels").small_rows(wheels.get, read_metadata)) == is_listed


def test_a_shell_wheel_counts_only_where_its_real_one_exists(script):
    def files(name):
        pythons = {"tensorflow": (38, 39), "tensorflow-intel": (39,)}.get(name, ())
        names = (f"x-2.13.1-cp{python}-cp{python}-win_amd64.whl" for python in pythons)
        return [replace(parse_wheel_file(name, "", None, None)[0], size=2000) for name in names]

    (row,) = script("audit_wheels").tensorflow_rows(files, Version("1.13"), ())
    assert row.platforms["win-64"].pythons == (Version("3.9"),)

"""Logs as people save them, of any size."""

import gzip
import io
import json
import sys
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfenv.diagnose.catalog import load_templates
from tfenv.diagnose.explain import explain_log, explain_text
from tfenv.diagnose.explain.decoding import decode_log
from tfenv.diagnose.explain.segments import MAX_EVIDENCE_LENGTH, SEGMENT_SIZE, split_into_segments
from tfenv.errors import BadRequest

LINE = "ImportError: /lib64/libm.so.6: version \u2018GLIBC_2.27\u2019 not found"
LOG = f"Zo\u00eb's run\n{LINE}\ndone\n"


def read(raw):
    return explain_log(decode_log(io.BytesIO(raw), "log"))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_encoding_gives_the_same_finding(encoding, newline):
    (finding,) = read(LOG.replace("\n", newline).encode(encoding)).findings
    assert (finding.id, finding.evidence) == ("glibc-too-old", LINE)


def test_powershell_appending_to_a_plain_file():
    raw = b"plain start\n" * 50 + "libdevice not found\n".encode("utf-16-le")
    assert read(raw).findings[0].id == "libdevice-missing"


def test_a_notebook_file_keeps_its_traceback_readable():
    cell = json.dumps(
        {"traceback": ['\x1b[0;31mTypeError\x1b[0m: "str" object has no attribute "decode" in h5py']}
    )
    assert explain_text(cell)[0].id == "h5py-decode"


def test_evidence_is_one_message_of_a_run_on_line_with_no_control_characters():
    stamp = "2021 12:45:24.772944: W a.cc:53] "
    (finding,) = explain_text(f"{stamp}first{stamp}lib\x1b]0;title\x07device not\x08 found{stamp}last")
    assert finding.evidence == f"{stamp}libdevice not found"


@pytest.mark.parametrize("filler", ["x", "\n", " "])
@pytest.mark.parametrize("before_edge", [1, 20, 45])
def test_a_message_across_two_segments_is_found(filler, before_edge):
    (finding,) = explain_text(filler * (SEGMENT_SIZE - before_edge) + LINE + filler * 9000)
    assert "GLIBC_2.27" in finding.evidence
    assert len(finding.evidence) <= MAX_EVIDENCE_LENGTH + len("...")


def test_a_number_at_the_edge_of_a_segment_is_not_cut_short():
    assert explain_text("x\n" * (SEGMENT_SIZE // 2 - 7) + " exit code 139000") == []


@pytest.mark.parametrize("unit", ["step 17, loss 0.25\n", "one-endless-line"])
def test_memory_and_work_do_not_grow_faster_than_the_log(unit):
    chunk = unit * (SEGMENT_SIZE // len(unit))
    peaks = []
    for count in (3, 12):
        tracemalloc.start()
        scanned = sum(
            len(segment.compact_lower) for segment in split_into_segments(chunk for _ in range(count))
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert scanned < 1.1 * count * len(chunk)
    assert peaks[1] < 1.5 * peaks[0]


def test_standard_input(cli, monkeypatch):
    for words in (["-"], []):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LOG.encode("utf-16"))))
        assert "[glibc-too-old]" in cli("explain", *words).stdout


@pytest.mark.parametrize(("text", "words"), [("", "is empty"), ("hello\n", "found no known problem")])
def test_nothing_is_guessed(cli, tmp_path, text, words):
    (tmp_path / "a.log").write_text(text)
    assert words in cli("explain", tmp_path / "a.log").stdout
    assert json.loads(cli("explain", tmp_path / "a.log", "--json").stdout)["findings"] == []


def test_what_is_no_log_is_refused(cli, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(repr(load_templates()).encode(), mtime=0))
    for words, complaint in (
        ([tmp_path / "absent.log"], "Cannot read"),
        ([tmp_path], "it is a folder"),
        ([tmp_path / "a.gz"], "not a text file"),
        (["--exit-code", "lots"], "not an exit code"),
    ):
        refused = cli("explain", *words)
        assert (refused.returncode, refused.stdout) == (2, "")
        assert complaint in refused.stderr
        assert "hint:" in refused.stderr


_PIECES = st.sampled_from([template.example for template in load_templates().values() if template.example])


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(
        _PIECES.map(str.encode) | st.binary(max_size=6) | st.text(max_size=6).map(str.encode), max_size=6
    ),
    st.sampled_from([b"", b"\xff\xfe", b"\xff\xfe\0\0", b"\xef\xbb\xbf"]),
)
def test_any_bytes_are_explained_or_refused(pieces, mark):
    try:
        findings = read(mark + b"".join(pieces)).findings
    except BadRequest:
        return
    assert all(finding.evidence.encode() and "\x1b" not in finding.evidence for finding in findings)
    assert [it.severity for it in findings] == sorted(
        (it.severity for it in findings), key=["error", "warning", "info"].index
    )

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfenv.errors import BadRequest
from tfenv.util.text import decode_text, detect_stream_encoding, read_text

TEXT = "# Zoë's pins\ntensorflow==2.8.4\n"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(TEXT.encode(), id="utf-8"),
        pytest.param(TEXT.encode("utf-8-sig"), id="byte-order-mark"),
        pytest.param(TEXT.replace("\n", "\r\n").encode("utf-16"), id="powershell"),
        pytest.param(codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"), id="utf-16-be"),
        pytest.param(TEXT.encode("utf-16-le"), id="utf-16-no-mark"),
        pytest.param(TEXT.encode("utf-32"), id="utf-32"),
        pytest.param(TEXT.encode("cp1252"), id="ansi"),
        pytest.param(TEXT.replace("\n", "\r").encode(), id="carriage-returns"),
        pytest.param(TEXT.replace("\n", "\r\r\n").encode(), id="converted-twice"),
    ],
)
def test_every_way_of_saving_gives_the_same_text(tmp_path, saved):
    (tmp_path / "file").write_bytes(saved)
    assert read_text(tmp_path / "file") == TEXT


@given(text=st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=30))
def test_utf_8_is_always_read_as_utf_8(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("tensorflow==2.8\u20acZoë{}numpy<2=====año\u20acx = 1año", "utf-8"),
        ("# 依赖包\ntf\n", "utf-8"),
        ("sixZoë=====[]-e .#", "cp1252"),
        (" añoé []", "cp1252"),
        ("#\u201cx\u201dsix ", "utf-16-le"),
        ("日本語です", "utf-16"),
    ],
)
def test_a_short_file_that_is_not_prose_is_read_rightly(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(TEXT.encode("utf-16")[:-1], id="cut-off"),
        pytest.param("# 依存、\ntensorflow\n".encode("shift-jis"), id="shift-jis"),
    ],
)
def test_a_file_that_no_encoding_fits_is_refused_with_the_cause(tmp_path, saved):
    (tmp_path / "file").write_bytes(saved)
    with pytest.raises(BadRequest) as refusal:
        read_text(tmp_path / "file")
    assert "incomplete, or its encoding is not" in refusal.value.context


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("length", [101, 102, 103, 4000])
def test_a_stream_is_known_by_its_start_wherever_that_is_cut(encoding, length):
    log = "Downloading \u2501\u2501\u2501\u2501\u2501\u2501\u2501\u2501\u2501\n" * 200
    raw = log.encode(encoding)
    assert raw.decode(detect_stream_encoding(raw[:length])) == log

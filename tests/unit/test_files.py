import codecs
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfenv.errors import BadRequest
from tfenv.util.documents import read_toml, read_yaml
from tfenv.util.files import delete_tree, write_atomically
from tfenv.util.paths import team_data_dir, using_team_data
from tfenv.util.text import MAX_INPUT_BYTES, decode_text, detect_stream_encoding, read_text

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
    assert "cut off, or in an encoding other than" in refusal.value.context


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("length", [101, 102, 103, 4000])
def test_a_stream_is_known_by_its_start_wherever_that_is_cut(encoding, length):
    log = "Downloading \u2501\u2501\u2501\u2501\u2501\u2501\u2501\u2501\u2501\n" * 200
    raw = log.encode(encoding)
    assert raw.decode(detect_stream_encoding(raw[:length])) == log


@pytest.mark.parametrize(
    ("reader", "content", "cause"),
    [
        pytest.param(read_toml, b"#" * (MAX_INPUT_BYTES + 1), "larger than", id="size"),
        pytest.param(
            read_toml, b"PK\x03\x04\x00\x00 a zip archive, not a text", "not a text file", id="binary"
        ),
        pytest.param(read_toml, b"a = " + b"[" * 40 + b"]" * 40, "nested deeper", id="toml-depth"),
        pytest.param(read_toml, b"a = " + b"[" * 100_000, "nested deeper", id="toml-recursion"),
        pytest.param(read_yaml, b"[" * 1000, "nested deeper", id="yaml-depth"),
        pytest.param(read_yaml, b"a: &a [x]\nb: [*a, *a]", "alias", id="yaml-alias"),
        pytest.param(read_yaml, b"a: [", "not valid YAML", id="yaml-syntax"),
    ],
)
def test_input_past_a_limit_is_refused_with_its_cause(tmp_path, reader, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(BadRequest, match=cause):
        reader(tmp_path / "file", hint="")


@pytest.mark.parametrize(
    ("reader", "text", "hint"),
    [
        (read_toml, '```toml\ntf = "2.8"\n```\n', "Line 1 is a Markdown code fence"),
        (read_toml, 'format = 1\ntf =\xa0"2.8"\n', "Line 2 has a no-break"),
        (read_toml, "tf = \u201c2.8\u201d\n", "Line 1 has a typographic quote"),
        (read_toml, "tf = 2.8.4  # Zo\u00eb\u2019s choice\n", "Fix it."),
        (read_yaml, "```yaml\nname: lab\n```\n", "Line 1 is a Markdown code fence"),
        (read_yaml, "name:\xa0lab\ndependencies:\n  - pip\n", "Line 1 has a no-break"),
        (read_yaml, "dependencies:\n\t- pip\n", "Line 2 is indented with a tab"),
    ],
)
def test_damage_from_pasting_is_named(tmp_path, reader, text, hint):
    (tmp_path / "file").write_text(text, encoding="utf-8")
    with pytest.raises(BadRequest) as refusal:
        reader(tmp_path / "file", hint="Fix it.")
    assert refusal.value.hint.startswith(hint)


def test_yaml_keeps_python_3_10_as_text(tmp_path):
    (tmp_path / "file").write_text("python: 3.10")
    assert read_yaml(tmp_path / "file", hint="") == {"python": "3.10"}


@given(content=st.binary(max_size=80) | st.text("[]{}:,-=*&!?'\"#\n a1.", max_size=40).map(str.encode))
def test_any_bytes_are_read_or_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    for reader in (read_toml, read_yaml):
        try:
            reader(tmp_path / "file", hint="Fix it.")
        except BadRequest as refusal:
            assert refusal.hint  # noqa: PT017 - most inputs are not refused


def test_writing_does_not_reach_through_a_hard_link(tmp_path):
    (tmp_path / "cached").write_text("old")
    os.link(tmp_path / "cached", tmp_path / "installed")
    write_atomically(tmp_path / "installed", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "cached": "old",
        "installed": "new",
    }


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_deleting_never_follows_a_link_out(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "results.csv").touch()
    (tmp_path / "env" / "locked").mkdir(parents=True)
    (tmp_path / "env" / "locked" / "link").symlink_to(tmp_path / "data")
    (tmp_path / "env" / "locked").chmod(0o500)
    delete_tree(tmp_path / "env")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data", "results.csv"]


def test_a_projects_data_applies_in_every_thread_until_the_block_ends(tmp_path, monkeypatch):
    monkeypatch.delenv("TFENV_MATRIX_DIR", raising=False)
    with using_team_data(tmp_path), using_team_data(None), ThreadPoolExecutor() as pool:
        assert pool.submit(team_data_dir).result() == tmp_path
    assert team_data_dir() is None


def test_the_variable_wins_over_a_projects_data(tmp_path, monkeypatch):
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path / "chosen"))
    with using_team_data(tmp_path):
        assert team_data_dir() == tmp_path / "chosen"

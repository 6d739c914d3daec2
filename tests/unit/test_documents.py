import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfenv.errors import BadRequest
from tfenv.util import documents
from tfenv.util.documents import MAX_VALUES, read_toml, read_yaml
from tfenv.util.text import MAX_INPUT_BYTES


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
        pytest.param(read_yaml, b"a: [" + b"x," * (MAX_VALUES + 1), "200,000 values", id="yaml-one-line"),
        pytest.param(read_toml, b"a = [" + b"1," * (MAX_VALUES + 1), "200,000 values", id="toml-one-line"),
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
        (read_toml, "tf = \u201c2.8\u201d\n", "Line 1 has a curly quote"),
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


def test_yaml_values_are_counted_in_any_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_VALUES", 10)
    (tmp_path / "file").write_text("- x\n" * 9)  # the list itself is the tenth
    assert len(read_yaml(tmp_path / "file", hint="")) == 9
    (tmp_path / "file").write_text("- x\n" * 10)
    with pytest.raises(BadRequest, match="limit of 10 values"):
        read_yaml(tmp_path / "file", hint="")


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

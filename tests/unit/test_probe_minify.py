"""Minified code must do what the code did."""

from types import CodeType

import pytest

from tfenv import standalone
from tfenv.host.packing import shortened_text
from tfenv.probe.minify import minify
from tfenv.probe.program import probe_sources


def outline(code):
    """Return what renaming must keep: parameters, globals, attributes, constants and the count of locals."""
    constants = [outline(value) if isinstance(value, CodeType) else value for value in code.co_consts]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return code.co_name, parameters, code.co_names, constants, code.co_nlocals, len(code.co_freevars)


@pytest.mark.parametrize("module", probe_sources())
def test_only_the_names_of_the_probes_local_variables_change(module):
    before = shortened_text(standalone.FOLDER / "probe" / f"{module}.py")
    after = probe_sources()[module]
    assert outline(compile(after, "", "exec")) == outline(compile(before, "", "exec"))


@pytest.mark.parametrize("code", [
    pytest.param("def f(a=1):\n total = 2\n return a, total", id="a-letter-is-taken"),
    pytest.param("size = 5\ndef f():\n return [size for size in (1, 2)], size", id="hides-a-global"),
    pytest.param("def f():\n return [len for len in (1, 2)], len('abc')", id="hides-a-builtin"),
    pytest.param("def f():\n step = 1\n def g(step): return step\n return g(step=2), step", id="parameter"),
    pytest.param("def f():\n n = 1\n def g():\n  nonlocal n\n  n += 1\n g()\n return n", id="nonlocal"),
    pytest.param("def f():\n return '''one\n    two'''", id="indented-string"),
])  # fmt: skip
def test_awkward_code_gives_the_same_answer(code):
    before, after = {}, {}
    exec(code, before)
    exec(minify(code), after)
    assert after["f"]() == before["f"]()

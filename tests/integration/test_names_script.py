"""`scripts/names.py` measures two releases of a made-up library, and the table answers for both."""

import importlib
import sys
from pathlib import Path

import pytest

from tfenv.matrix.names import NameTable
from tfenv.matrix.names_graph import read_graph

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the script measures releases on Linux")

LAYERS = """
class Layer:
    def __init__(self, name=None, **kwargs):
        for keyword in kwargs:
            if keyword not in {allowed}:
                raise TypeError("Keyword argument not understood:", keyword)

class Dense(Layer):
    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
"""
OLD = {
    "__init__.py": "import keras\nfrom keras import layers\n__version__ = '1'\nremoved = hidden = 1\n"
    "class FLAGS:\n    rate = 1\n"
    "def strict(a, old): pass\n"
    "def loose(a, old): pass\n",
    "layers.py": LAYERS.format(allowed="('dtype', 'old')"),
    "engine.py": "import a_missing_package\ndef helper(): pass\n",
}
NEW = {
    "__init__.py": "import keras\nfrom keras import layers\n__version__ = '2'\nFLAGS = object()\n"
    "def strict(a): pass\n"
    "def loose(a, **kwargs): pass\n"
    "def __getattr__(name):\n"
    "    if name[::-1] != 'neddih':\n"
    "        raise AttributeError(name)\n",
    "layers.py": LAYERS.format(allowed="('dtype',)"),
    "engine.py": "",
}


@pytest.fixture(scope="module")
def scripts():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
        yield importlib.import_module("names")


@pytest.fixture(scope="module")
def table_path(scripts, tmp_path_factory):
    dumps = {}
    for release, files in (("1", OLD), ("2", NEW)):
        folder = tmp_path_factory.mktemp("release")
        (folder / "keras").mkdir()
        for name, text in files.items():
            (folder / "keras" / name).write_text(text)
        python = folder / "python"
        python.write_text(f"#!/bin/sh\nPYTHONPATH='{folder}' exec '{sys.executable}' \"$@\"\n")
        python.chmod(0o755)
        scripts.dump(python, ["keras"], folder, earlier=dumps.get("1", {}))
        dumps[release] = scripts.read_dump(folder / "keras.json.gz", "nodes")
    path = folder / "table"
    path.write_bytes(scripts.pack({release: nodes.copy for release, nodes in dumps.items()}, comes_with={}))
    return path


@pytest.mark.parametrize(
    ("name", "keyword", "releases"),
    [
        pytest.param("keras.removed", "", "1", id="removed"),
        pytest.param("keras.keras.keras.removed", "", "1", id="cycle"),
        pytest.param("keras.hidden", "", "1 2", id="served-by-getattr"),
        pytest.param("keras.FLAGS.rate", "", "1 2", id="unknown-object"),
        pytest.param("keras.engine.helper", "", "1", id="module-that-cannot-be-imported"),
        pytest.param("keras.strict", "old", "1", id="removed-keyword"),
        pytest.param("keras.loose", "old", "1 2", id="kwargs"),
        pytest.param("keras.layers.Dense", "old", "1", id="refused-in-a-real-call"),
        pytest.param("keras.layers.Dense", "dtype", "1 2", id="accepted-in-a-real-call"),
    ],
)
def test_the_table_answers_for_both_releases(table_path, name, keyword, releases):
    support = NameTable("keras", read_graph(table_path)).look_up(name, keyword)
    assert sorted(map(str, support.releases)) == releases.split()


def test_a_table_can_be_rebuilt_from_itself(scripts, table_path):
    graph = read_graph(table_path)
    releases = {release: scripts.unpack(graph, release).copy for release in graph.releases}
    assert scripts.pack(releases, comes_with={}) == table_path.read_bytes()

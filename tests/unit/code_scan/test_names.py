"""The scan finds the names that code uses, and knows which of them are guarded."""

import textwrap

import pytest

from tests.unit.code_scan.projects import scan_project

TF = "import tensorflow as tf\n"


def find_names(folder, code):
    return scan_project(folder, {"main.py": code}).names


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("import tensorflow.compat.v1 as tf\ntf.Session()", "tensorflow.compat.v1.Session"),
        ("from keras import layers as L\nL.Dense(1)", "keras.layers.Dense"),
        (TF + "slim = tf.contrib.slim\ndef f():\n  return slim.conv2d(1)", "tensorflow.contrib.slim.conv2d"),
        (TF + "def f():\n  tf.layers.dense()\ntf = tf.compat.v1", "tensorflow.compat.v1.layers.dense"),
        (TF + "def f():\n  nn = tf.nn\n  return nn.relu", "tensorflow.nn.relu"),
        (TF + "def f():\n  nn = (\n    tf.nn)\n  return nn.relu", "tensorflow.nn.relu"),
        ("import scipy.misc\nscipy.misc.imread('a').shape", "scipy.misc.imread"),
        ("from PIL import Image\ndef f():\n  g(Image.ANTIALIAS)", "PIL.Image.ANTIALIAS"),
        ("from keras.engine import topology", "keras.engine.topology"),
        ("import numpy as np\ndef f():\n  return f'{np.float(1)}'", "numpy.float"),
        (TF + "class A:\n  @tf.function\n  def f(self): pass", "tensorflow.function"),
        (TF + "class A:\n  tf = 1\n  def f(self): tf.log(1)", "tensorflow.log"),
        (TF + "def f():\n  return (tf.data\n    .Dataset)", "tensorflow.data.Dataset"),
        (TF + "def f():\n  return tf.data \\\n    .Dataset", "tensorflow.data.Dataset"),
        (TF + "def f():\n  tf.ones[0] = 1", "tensorflow.ones"),
        (TF + "[1]\ndef f(x: tf.Tensor): pass", "tensorflow.Tensor"),
        ("def a():\n  global tf\n  import tensorflow as tf\ndef b():\n  tf.log(1)", "tensorflow.log"),
        (TF + "x = " + " + ".join(["tf.e"] * 500), "tensorflow.e"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_alias_is_resolved_to_the_full_name(tmp_path, code, name):
    assert (name, False) in {(use.name, use.is_guarded) for use in find_names(tmp_path, code)}


@pytest.mark.parametrize(
    "code",
    [
        "def f(layers):\n  layers.append(1)",
        "def f():\n  layers = []\n  layers.append(1)",
        "def f():\n  for layers in x:\n    layers.append(1)",
        "f = lambda layers: layers.append(1)",
        "[layers.append(1) for layers in x]",
        "def f(model):\n  model.layers.append(1)",
        "def f():\n  '''layers.append(1)'''  # layers.append(1)",
        "from mine import layers\nlayers.append(1)",
        "def f():\n  layers.append = 1",
    ],
)
def test_other_things_of_the_same_name_are_no_use(tmp_path, code):
    names = find_names(tmp_path, f"from keras import layers\n{code}")
    assert {use.name for use in names} == {"keras.layers"}


def test_each_keyword_is_a_use_at_its_first_place(tmp_path):
    code = """\
        from keras.models import Model
        def build(a):
            Model(
                input=other(inner=1),
                output=a[0] == 2, **a)
        Model(input=a)
    """
    found = [(use.name, use.keyword, use.place.line) for use in find_names(tmp_path, code)]
    assert found == [
        ("keras.models.Model", "", 1),
        ("keras.models.Model", "input", 4),
        ("keras.models.Model", "output", 5),
    ]


def test_a_free_name_is_a_candidate_under_each_starred_module(tmp_path):
    code = """\
        from keras.layers import *
        from keras.models import *
        def f(size):
            print(mine(size), merge(mode="concat"))
        def mine(x): pass
    """
    candidates = {(use.name, use.keyword) for use in find_names(tmp_path, code) if use.is_candidate}
    assert candidates == {
        (f"keras.{module}.merge", keyword) for module in ("layers", "models") for keyword in ("", "mode")
    }


@pytest.mark.parametrize("is_in_function", [False, True])
@pytest.mark.parametrize(
    ("code", "is_guarded"),
    [
        ("try:\n  USE\nexcept AttributeError:\n  pass", True),
        ("try:\n  pass\nexcept (KeyError, ImportError):\n  USE", True),
        ("try:\n  USE\nexcept:\n  pass", True),
        ("with contextlib.suppress(ImportError):\n  USE", True),
        ("if tf.__version__ < '2':\n  USE", True),
        ("if hasattr(tf, 'function'):\n  pass\nelse:\n  USE", True),
        ("if getattr(tf, 'x', None):\n  pass\nelif other:\n  USE", True),
        ("if IS_TF2:\n  USE", True),
        ("if compat.get_tf_version() > 1:\n  USE", True),
        ("if TYPE_CHECKING:\n  USE", True),
        ("major = int(tf.__version__[0])\nold = major < 2\nif old:\n  USE", True),
        ("x = USE if is_tf1() else 0", True),
        ("x = hasattr(tf, 'contrib') and USE", True),
        ("if is_tf2():\n  return 1\nUSE", True),
        ("try:\n  USE\nexcept tf.errors.OutOfRangeError:\n  pass", False),
        ("try:\n  pass\nexcept Exception:\n  pass\nfinally:\n  USE", False),
        ("if resnet_version == 2:\n  USE", False),
        ("if IS_TF2:\n  raise ValueError\nUSE", False),
        ("if __name__ == '__main__':\n  USE", False),
        ("import tensorflow.compat.v1 as tf1\nif tf1.gfile.Exists(a):\n  USE", False),
    ],
)
def test_code_that_handles_several_releases_is_guarded(tmp_path, code, is_guarded, is_in_function):
    code = code.replace("USE", "tf.contrib.f()")
    if is_in_function:
        code = "def main():\n" + textwrap.indent(code, "  ")
    uses = [use for use in find_names(tmp_path, TF + code) if use.name == "tensorflow.contrib.f"]
    assert [use.is_guarded for use in uses] == [is_guarded]


@pytest.mark.parametrize(
    ("start", "is_guarded"),
    [
        ("try:\n  import tensorflow.compat.v1 as tf\nexcept ImportError:\n  import tensorflow as tf", True),
        (TF + "if tf.__version__ >= '2':\n  tf = tf.compat.v1", True),
        ("try:\n  import other as tf\nexcept ImportError:\n  import tensorflow as tf", True),
        ("try:\n  from tensorflow import contrib as tf\nexcept ImportError:\n  tf = None", True),
        ("try:\n  import tensorflow as tf\nexcept ImportError:\n  tf = None", False),
    ],
)
def test_an_alias_whose_meaning_depends_on_the_release_guards_its_uses(tmp_path, start, is_guarded):
    uses = find_names(tmp_path, f"{start}\ndef main():\n  tf.Session()")
    assert {use.is_guarded for use in uses if use.name.endswith(".Session")} == {is_guarded}


def test_a_version_in_a_top_level_variable_guards_a_function(tmp_path):
    code = TF + "OLD = tf.__version__ < '2'\ndef f():\n  if OLD:\n    tf.Session()"
    assert [use.is_guarded for use in find_names(tmp_path, code) if use.name.endswith("Session")] == [True]


def test_a_name_that_the_project_sets_itself_limits_nothing(tmp_path):
    scan = scan_project(tmp_path, {"fix.py": TF + "tf.gfile = tf.io.gfile", "a.py": TF + "tf.gfile.Open()"})
    guards = {use.name: use.is_guarded for use in scan.names}
    assert guards == {"tensorflow": False, "tensorflow.io.gfile": False, "tensorflow.gfile.Open": True}


def test_the_projects_own_copy_of_keras_gives_no_names(tmp_path):
    assert scan_project(tmp_path, {"keras/__init__.py": "", "a.py": "import keras\nkeras.old()"}).names == ()

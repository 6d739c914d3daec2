"""The tables of which releases have each name, checked against facts that are well known."""

import pytest
import zstandard
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.matrix import load_matrix
from tfenv.matrix.names import LIBRARIES, keras_of, library_of, load_name_table
from tfenv.matrix.names_graph import read_graph


def look_up(name, keyword=""):
    return load_name_table(library_of(name)).look_up(name, keyword)


def releases_in(name, version_range):
    return set(SpecifierSet(version_range).filter(load_name_table(library_of(name)).releases))


@pytest.mark.parametrize(
    ("name", "version_range"),
    [
        ("tensorflow.Session", "<2"),
        ("tensorflow.train.Optimizer", "<2"),
        ("tensorflow.contrib.layers.fully_connected", "<2"),
        ("tensorflow.contrib.slim.nets.vgg", "<2"),
        ("tensorflow.function", ">=1.14"),
        ("tensorflow.estimator.Estimator", "<2.16"),
        ("tensorflow.data.AUTOTUNE", ">=2.4"),
        ("tensorflow.compat.v1.placeholder", ""),
        ("tensorflow.compat.v1.layers.dense", "<2.16"),
        ("tensorflow.keras.layers.Dense", ""),
        ("tensorflow.keras.layers.Rescaling", ">=2.6"),
        ("tensorflow.keras.Model.fit_generator", "<2.16"),
        ("tensorflow.keras.Sequential.fit_generator", "<2.16"),  # it is inherited
        ("tensorflow.keras.Sequential.predict_classes", "<2.6"),
        ("tensorflow.python.client.device_lib.list_local_devices", ""),
        ("tensorflow.python.tools.freeze_graph.freeze_graph", ""),  # TensorFlow itself never imports it
        ("tensorflow.core.framework.graph_pb2.GraphDef", ""),
        ("keras.engine", "<2.13"),
        ("keras.utils.np_utils.to_categorical", "<2.13"),
        ("keras.src.layers", ">=2.13"),
        ("keras.ops.sum", ">=3"),
        ("keras.backend.set_image_dim_ordering", "<2.2.5"),
        ("keras.backend.tensorflow_backend.set_session", "<2.4"),
        ("numpy.float", "<1.24"),  # from 1.20 on, only the module's `__getattr__` has it
        ("numpy.asscalar", "<1.23"),
        ("numpy.NaN", "<2"),
        ("numpy.random.default_rng", ">=1.17"),
        ("scipy.misc.imread", "<1.3"),
        ("scipy.misc.imresize", "<1.3"),
        ("scipy.integrate.simps", "<1.14"),
        ("PIL.Image.ANTIALIAS", "<10"),
        ("PIL.ImageDraw.ImageDraw.textsize", "<10"),
        ("PIL.Image.open", ""),
    ],
)
def test_which_releases_have_a_name(name, version_range):
    assert look_up(name).releases == releases_in(name, version_range)


@pytest.mark.parametrize(
    ("name", "keyword", "version_range"),
    [
        ("tensorflow.reduce_sum", "keep_dims", "<2"),
        ("tensorflow.nn.dropout", "keep_prob", "<2"),
        ("tensorflow.keras.optimizers.Adam", "lr", "<2.16"),
        ("tensorflow.keras.layers.LSTM", "time_major", "<2.16"),
        ("tensorflow.keras.Model.fit", "workers", "<2.16"),
        ("keras.optimizers.Adam", "learning_rate", ">=2.3"),
        ("keras.models.Model", "input", "<2.4"),
        ("keras.layers.Conv2D", "border_mode", "<2.4"),
        ("keras.layers.Dense", "init", "<2.4"),
    ],
)
def test_which_releases_accept_a_keyword(name, keyword, version_range):
    support = look_up(name, keyword)
    assert (support.name, support.keyword) == (name, keyword)
    assert support.releases == releases_in(name, version_range) & look_up(name).releases


@pytest.mark.parametrize(
    ("name", "keyword"),
    [
        ("tensorflow.keras.layers.Dense", "input_shape"),  # a base class takes it out of `**kwargs`
        ("tensorflow.keras.optimizers.Adam", "clipnorm"),
        ("tensorflow.keras.Model", "inputs"),
        ("tensorflow.Variable", "initial_value"),  # its metaclass takes it
        ("tensorflow.reduce_sum", "no_release_has_this"),
        ("keras.models.Model", "outputs"),
        ("keras.models.Model", "name"),  # Keras 2.2 hands it on to another method
    ],
)
def test_a_keyword_that_limits_nothing(name, keyword):
    support = look_up(name, keyword)
    assert (support.keyword, support.releases) == ("", releases_in(name, ""))


@pytest.mark.parametrize(
    ("name", "explanation"),
    [
        ("tensorflow.contrib.layers.fully_connected", "tensorflow.contrib"),
        ("tensorflow.contrib.no_such_module.function", "tensorflow.contrib"),
        ("tensorflow.flags.FLAGS.learning_rate", "tensorflow.flags"),
        ("tensorflow.train.Optimizer.minimize", "tensorflow.train.Optimizer"),
    ],
)
def test_the_shortest_part_that_explains_the_answer_is_named(name, explanation):
    support = look_up(name)
    assert (support.name, support.releases) == (explanation, releases_in(name, "<2"))


@pytest.mark.parametrize("name", ["tensorflow.no_such_name", "tensorflow.float32.max", "numpy.ndarray", ""])
def test_an_unknown_name_has_no_answer(name):
    assert load_name_table("tensorflow").look_up(name) is None


def test_a_name_belongs_to_the_library_of_its_top_module():
    assert library_of("PIL.Image.ANTIALIAS") == "pillow"
    assert library_of("tensorflow") == "tensorflow"
    assert library_of("tensorflow_hub.Module") is None


def test_every_series_is_measured():
    series = tuple(release.series for release in load_matrix().releases)
    assert load_name_table("tensorflow").releases == series, "Run `make names`."


@pytest.mark.parametrize("library", LIBRARIES.values())
def test_the_releases_of_a_table_are_in_order(library):
    releases = load_name_table(library).releases
    assert len(releases) > 5
    assert list(releases) == sorted(set(releases))


def test_each_series_from_2_6_comes_with_a_keras_of_the_table():
    assert keras_of(Version("2.5")) is None
    assert keras_of(Version("2.10.1")) == Version("2.10.0")
    assert keras_of(Version("2.16")).major == 3
    for series in releases_in("tensorflow", ">=2.6"):
        assert keras_of(series) in load_name_table("keras").releases


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        (b"not compressed", "is damaged"),
        (zstandard.compress(b'{"format": 2}'), "has format 2"),
    ],
    ids=["missing", "damaged", "newer"],
)
def test_a_table_that_cannot_be_used_is_refused(tmp_path, content, message):
    path = tmp_path / "numpy.jsonl.zst"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(BadRequest, match=message):
        read_graph(path)

"""What the rules conclude from a failure, with the shipped tables."""

import importlib
import sys

import pytest
from packaging.specifiers import SpecifierSet

from tests.unit.made_up_logs import SITE, first_finding, frame, raised
from tfenv.matrix.data_files import read_shipped
from tfenv.matrix.names import library_of, load_name_table

CHANGES = read_shipped("matrices/name-changes.toml")
ON_2_8 = "TensorFlow version: 2.8.4\n"
NO_ATTRIBUTE = "AttributeError: module '{}' has no attribute '{}'".format
NO_MODULE = "ModuleNotFoundError: No module named '{}'".format
NO_KEYWORD = "TypeError: {}() got an unexpected keyword argument '{}'".format


def check(log, cause, *words):
    finding = first_finding(log)
    said = f"{finding.summary} {finding.fix}"
    assert finding.id == cause, said
    for word in words:
        assert word in said


@pytest.mark.parametrize(
    ("log", "cause", "words"),
    [
        (
            ON_2_8 + NO_ATTRIBUTE("tensorflow", "log"),
            "tensorflow-1-code",
            [
                "`tf.log` is in TensorFlow 1.13 to 1.15. You have 2.8.",
                "`tfenv create --tf 1.15`",
                "use `tf.math.log`",
            ],
        ),
        (
            NO_ATTRIBUTE("tensorflow._api.v2.train", "AdamOptimizer"),
            "tensorflow-1-code",
            ["`tf.compat.v1.train.AdamOptimizer`"],
        ),
        (NO_ATTRIBUTE("tensorflow.compat.v1", "contrib"), "tensorflow-1-code", ["`tf.contrib` is in"]),
        (
            raised(NO_KEYWORD("reduce_sum", "keep_dims"), "tf.reduce_sum(x, keep_dims=True)"),
            "tensorflow-1-code",
            ["use `keepdims=`"],
        ),
        (
            raised("ImportError: No module named contrib.rnn", "import tensorflow.contrib.rnn"),
            "tensorflow-1-code",
            ["`tf.contrib`"],
        ),
        (
            NO_ATTRIBUTE("tensorflow_core._api.v2.data", "AUTOTUNE"),
            "tensorflow-too-old",
            ["2.4 to", "from 2.0 to 2.1", "--tf 2.4"],
        ),
        (
            "AttributeError: 'Sequential' object has no attribute 'predict_classes'",
            "tensorflow-too-new",
            ["1.13 to 2.5", "--tf 2.5"],
        ),
        (NO_MODULE("keras.engine"), "tensorflow-too-new", ["--tf 2.12"]),
        (NO_MODULE("keras.backend.tensorflow_backend"), "tensorflow-too-new", ["--with keras==2.3.1"]),
        ("/lib/python3.12/x\n" + NO_MODULE("keras.engine"), "keras-3", ["--tf 2.12"]),
        (NO_MODULE("keras.ops"), "tensorflow-too-old", ["--tf 2.16"]),
        (
            "ValueError: Argument(s) not recognized: {'lr': 0.1}",
            "keras-3",
            ["not enough to be sure", "`learning_rate=`"],
        ),
        (NO_ATTRIBUTE("numpy", "float"), "numpy-alias-removed", ['"numpy==1.23.*"', "use `float`"]),
        (
            "/lib/python3.12/x\n" + NO_ATTRIBUTE("numpy", "float"),
            "numpy-alias-removed",
            ["`tfenv create --tf 2.6`"],
        ),
        (
            "AttributeError: `np.NaN` was removed in the NumPy 2.0 release.",
            "numpy-alias-removed",
            ['"numpy==1.26.*"', "`np.nan`"],
        ),
        (NO_ATTRIBUTE("PIL.Image", "ANTIALIAS"), "name-in-other-release", ["Pillow", "`PIL.Image.LANCZOS`"]),
        (
            "/lib/python3.10/x\n" + NO_ATTRIBUTE("scipy.misc", "imread"),
            "name-in-other-release",
            ['--python 3.7 --with "scipy==1.2.*"'],
        ),
        (
            NO_ATTRIBUTE("tensorflow", "sub"),
            "tensorflow-too-new",
            ["before TensorFlow 1.13", "`tf.subtract`"],
        ),
        (NO_ATTRIBUTE("tensorflow", "reshaep"), "not-environment", ["Did you mean `reshape`?"]),
        (NO_ATTRIBUTE("tensorflow", "__version__"), "tensorflow-missing", ["half installed"]),
    ],
)
def test_a_missing_name_gets_its_releases_and_its_new_name(log, cause, words):
    check(log, cause, *words)


@pytest.mark.parametrize(
    ("error", "cause", "words"),
    [
        (
            "NotFoundError: Op type not registered 'DisableCopyOnRead' in binary",
            "tensorflow-too-old",
            "--tf 2.10",
        ),
        ("ValueError: Unknown layer: MultiHeadAttention", "tensorflow-too-old", "--tf 2.4"),
        (
            "TypeError: Error when deserializing class 'InputLayer' using config={'batch_shape': [None]}",
            "tensorflow-too-old",
            "--tf 2.16",
        ),
        (
            "TypeError: Error when deserializing class 'LSTM' using config={'units': 3, 'time_major': False}",
            "keras-3",
            "--tf 2.15",
        ),
    ],
)
def test_a_model_file_from_another_release(error, cause, words):
    check(error, cause, "The model file", words)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (
            ON_2_8
            + raised(
                NO_ATTRIBUTE("tensorflow", "log"),
                "import tensorflow_probability",
                frame(f"{SITE}/tensorflow_probability/a.py", "tf.log"),
            ),
            'pip install "tensorflow-probability==0.16.*"',
        ),
        (
            f"{ON_2_8}NotFoundError: {SITE}/tensorflow_addons/_ops.so: undefined symbol: "
            "_ZN10tensorflow6Status",
            '"tensorflow-addons==0.16.*" "typeguard<3"',
        ),
        (
            "ImportError: This version of TensorFlow Probability requires TensorFlow version >= "
            "2.18; Detected an installation of version 2.16.1.",
            '"tensorflow-probability==0.24.*" "tf-keras==2.16.*"',
        ),
        (
            "tensorflow==2.17.0\n"
            + raised(
                NO_MODULE("keras.src.engine"),
                "import tensorflow_addons",
                frame(f"{SITE}/tensorflow_addons/a.py", "import x"),
            ).replace("3.8", "3.11"),
            "`tfenv create --tf 2.15 --with tensorflow-addons`",
        ),
    ],
)
def test_an_add_on_gets_the_version_that_fits(log, words):
    check(log, "companion-mismatch", words)


@pytest.mark.parametrize("symbol", ["cudaGetDevice", "__cudaUnregisterFatBinary"])
def test_addons_beside_the_small_wheel_gets_the_large_one(symbol):
    log = f"NotFoundError: {SITE}/tensorflow_addons/custom_ops/_image_ops.so: undefined symbol: {symbol}"
    check(log, "companion-mismatch", "`tfenv add tensorflow-addons`")


@pytest.mark.parametrize(
    ("log", "first", "second", "command"),
    [
        (
            "The conflict is caused by:\n The user requested protobuf==3.20.0\n"
            " tensorboardx 2.6 depends on protobuf\n"
            " tensorflow 2.7.4 depends on protobuf<3.20 and >=3.9.2",
            "tensorflow 2.7.4 needs `protobuf<3.20,>=3.9.2`",
            "you ask for `protobuf==3.20.0`",
            '`tfenv add "protobuf<3.20,>=3.9.2"`',
        ),
        (
            "error: No solution found when resolving dependencies\n"
            " cause: Because tf-keras==2.16.0 depends on tensorflow>=2.16,<2.17 and you "
            "require tensorflow==2.15.1, we can conclude that your requirements and "
            "tf-keras==2.16.0 are incompatible.",
            "you ask for `tensorflow==2.15.1`",
            "tf-keras 2.16.0 needs `tensorflow<2.17,>=2.16`",
            '`uv pip install tensorflow==2.15.1 "tf-keras==2.15.*"`',
        ),
        (
            "No solution found when resolving dependencies: Because jax==0.4.38 depends on "
            "ml-dtypes>=0.4.0 and tensorflow==2.15.1 depends on "
            "ml-dtypes>=0.3.1,<0.4.dev0, we can conclude that jax==0.4.38 and tensorflow==2.15.1 "
            "are incompatible.",
            "tensorflow 2.15.1 needs `ml-dtypes",
            "jax 0.4.38 needs `ml-dtypes>=0.4.0`",
            "`uv pip install tensorflow==2.15.1 jax`",
        ),
        (
            "error libmamba Could not solve for environment specs\n"
            " ├─ numpy =1.19 * is requested and can be installed;\n"
            " └─ scipy =1.13 * is not installable because it requires\n"
            "    └─ numpy >=1.22.4,<2.3 *, which conflicts with any\ncritical libmamba",
            "scipy 1.13 needs `numpy<2.3,>=1.22.4`",
            "you ask for `numpy==1.19.*`",
            "`micromamba install scipy=1.13 numpy`",
        ),
        (
            "UnsatisfiableError: The following specifications were found to be incompatible with "
            "each other:\nPackage h5py conflicts for:\n"
            "h5py=3.1\ntensorflow=2.3 -> tensorflow-base==2.3.0=mkl -> h5py[version='>=2.10.0,<2.11.0']",
            "tensorflow 2.3 needs `h5py<2.11.0,>=2.10.0`",
            "you ask for `h5py==3.1.*`",
            "`conda install tensorflow=2.3 h5py`",
        ),
    ],
)
def test_a_conflict_names_the_two_requirements(log, first, second, command):
    check(log, "resolver-conflict", f": {first}", f"but {second}", command)


@pytest.mark.parametrize(
    ("log", "cause", "words"),
    [
        (
            "Platform: linux-64\nResolvePackageNotFound:\n  - vc=14.2\n  - six=1.16",
            "conda-wrong-platform",
            "(linux-64): vc, six. They are for Windows.",
        ),
        (
            "ResolvePackageNotFound:\n  - zlib==1.2.13=h4dc903c_0",
            "conda-wrong-platform",
            "exported on another system",
        ),
        ("No matching distribution found for sklearn", "not-environment", "pip install scikit-learn"),
        ("No matching distribution found for tensorflow==1.12.0", "no-wheel-for-python", "--tf 1.13"),
        ("ERROR: Failed building wheel for grpcio", "build-failed", "--only-binary grpcio grpcio"),
        (
            "tensorflow 2.10.1 requires protobuf<3.20,>=3.9.2, but you have protobuf 4.25.3 which "
            "is incompatible.",
            "resolver-conflict",
            '"protobuf<3.20,>=3.9.2"',
        ),
        (NO_MODULE("cv2"), "import-missing", "pip install opencv-python`"),
        (ON_2_8 + NO_MODULE("keras"), "import-missing", '"keras==2.8.*"'),
        (NO_MODULE("sklearn.cross_validation"), "dependency-outside-range", "scikit-learn"),
        (NO_MODULE("imp"), "python-mismatch", "--python 3.11"),
        (NO_MODULE("cPickle"), "python-mismatch", "Python 2"),
        (
            "ImportError: libGL.so.1: cannot open shared object file: No such file or directory",
            "system-library-missing",
            "apt install libgl1",
        ),
        (
            "ImportError: cannot import name 'builder' from 'google.protobuf.internal'",
            "protobuf-mismatch",
            "tfenv repair",
        ),
        (
            raised(
                NO_ATTRIBUTE("tensorflow", "constant"),
                "import tensorflow",
                frame("/home/me/tensorflow.py", "tf.constant(1)"),
            ),
            "module-shadowed",
            "/home/me/tensorflow.py",
        ),
    ],
)
def test_something_that_is_missing_is_told_from_the_rest(log, cause, words):
    check(log, cause, words)


@pytest.mark.parametrize(
    "log",
    [
        "ValueError: Input 0 of layer dense is incompatible with the layer",
        raised("FileNotFoundError: [Errno 2] No such file or directory: 'a.csv'"),
        "InvalidArgumentError: indices[3] = 9 is not in [0, 9)",
        "usage: a.py [-h] --gpu GPU\na.py: error: the following arguments are required: --gpu",
        raised("KeyError: 'label'", "row['label']"),
        raised(NO_MODULE("data_utils"), "import data_utils"),
    ],
)
def test_the_users_own_mistake_is_not_sent_to_verify(cli, tmp_path, log):
    (tmp_path / "a.log").write_text(f"Could not find TensorRT\n{log}")
    shown = cli("explain", tmp_path / "a.log").stdout
    assert "not your environment" in shown.splitlines()[0]
    assert ("[not-environment]" in shown, "verify" in shown) == (True, False)


@pytest.mark.parametrize(
    "log",
    [
        "RuntimeError: something odd",
        "AttributeError: 'Own' object has no attribute 'contrib'",
        raised("TypeError: bad operand", "f()", frame(f"{SITE}/lab/a.py", "-x", "f")),
    ],
)
def test_thin_evidence_gets_no_cause(log):
    assert first_finding(log) is None


@pytest.mark.parametrize(("old", "new"), CHANGES["renamed"].items())
def test_a_new_name_outlives_the_old_one(old, new):
    table = load_name_table(library_of(old))
    with_old, with_new = table.releases_with(old), table.releases_with(new)
    assert with_new - with_old
    assert table.releases[-1] not in with_old


@pytest.mark.parametrize("pythons", CHANGES["python"])
def test_the_names_of_python_are_true_of_this_python(pythons):
    def exists(name):
        module, _, member = name.partition(".")
        if module not in sys.stdlib_module_names:
            return False
        return not member or hasattr(importlib.import_module(module), member) or bool(_is_submodule(name))

    this_python = "{}.{}".format(*sys.version_info)
    assert {exists(name) for name in CHANGES["python"][pythons]} == {this_python in SpecifierSet(pythons)}


def _is_submodule(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


LOG_ERROR = raised(NO_ATTRIBUTE("tensorflow", "log"), "tf.log(x)")


@pytest.mark.parametrize(
    "log",
    [
        f'My script fails with "{NO_ATTRIBUTE("tensorflow", "log")}"',
        f"{LOG_ERROR}bash: nvidia-smi: command not found",
        f"{LOG_ERROR}a 1.0 requires six>=1.12, but you have six 1.11.0 which is incompatible.",
        f"Exception ignored in: f\ntensorflow.errors.NotFoundError: x\n{LOG_ERROR}",
        f"ERROR: Failed building wheel for grpcio\n{LOG_ERROR}",
        LOG_ERROR + "step 1 meanSquaredError 0.1\n" * 30_000,
    ],
    ids=["quoted", "shell", "pip-warning", "ignored", "earlier-build", "metric"],
)
def test_other_lines_do_not_hide_the_failure(log):
    check(log, "tensorflow-1-code")


@pytest.mark.parametrize(
    ("log", "cause", "words"),
    [
        (NO_ATTRIBUTE("tensorflow.keras.layers", "Conv2d"), "not-environment", "`Conv2D`?"),
        (NO_ATTRIBUTE("numpy", "arrray"), "not-environment", "`array`?"),
        (raised(NO_KEYWORD("fit", "epoch"), "model.fit(x, epoch=1)"), "not-environment", "`epochs`?"),
        (
            raised(NO_KEYWORD("fit", "nb_epoch"), "model.fit(x, nb_epoch=1)"),
            "tensorflow-too-new",
            "`epochs=`",
        ),
        ("ValueError: Unknown optimizer: Custom>Adam", "tensorflow-too-old", "newer TensorFlow"),
        ("ImportError: libcurl.so.4: cannot open shared object file", "system-library-missing", "libcurl"),
        (NO_MODULE("ipykernel"), "ipykernel-missing", "`tfenv kernel`"),
        (NO_MODULE("pkg_resources"), "import-missing", '"setuptools<82"'),
        (
            "ImportError: cannot import name 'TFBertModel' from 'transformers'",
            "dependency-outside-range",
            "<5",
        ),
        ("TensorFlow version: 2.10.0\n" + NO_MODULE("imp"), "python-mismatch", "--tf 2.10 --python 3.10"),
        ("TensorFlow version: 1.15.0\n" + LOG_ERROR, "tensorflow-1-code", "also names 1.15, which has it"),
        ("No matching distribution found for requirements.txt", "not-environment", "-r requirements.txt"),
        (
            raised("IndexError: list index out of range", "set_memory_growth(gpus[0], True)"),
            "gpu-unused",
            "doctor",
        ),
    ],
)
def test_a_failure_that_looks_like_another_is_told_apart(log, cause, words):
    check(log, cause, words)

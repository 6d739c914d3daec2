"""Each companion imports beside TensorFlow 2.8, 2.15 and the newest release that it supports."""

import subprocess

import pytest

from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.platforms import interpreter_in
from tfenv.request import Request

# Each line uses the package, so that one whose compiled operations load late cannot pass by luck.
USES = {
    "keras": "import keras as k; k.Sequential([k.layers.Dense(1, input_shape=(1,))])",
    "tensorflow-probability": "import tensorflow_probability as p; p.distributions.Normal(0., 1.).sample()",
    "tensorflow-addons": "import tensorflow_addons as a; a.text.parse_time('1', '%s', 'SECOND')",
    "tensorflow-text": "import tensorflow_text as t; t.WhitespaceTokenizer().tokenize(['a b'])",
    "tensorflow-io": "import tensorflow_io as i; i.audio.resample([0., 1., 0., 1.], 16000, 8000)",
    "tensorflow-hub": "import tensorflow_hub as h; h.KerasLayer(lambda x: x)",
    "tensorflow-datasets": "import tensorflow_datasets as d; d.features.Text().get_tensor_info()",
    "tf-keras": "import tf_keras as k; k.Sequential([k.layers.Dense(1, input_shape=(1,))])",
}


def companions_by_series():
    matrix, grouped = load_matrix(), {}
    for companion in matrix.companions:
        newest = make_plan(Request(packages=(companion.name,)), Host("linux-64"), matrix).target.tensorflow
        for release in matrix.releases:
            wanted = str(release.series) in ("2.8", "2.15") or release == matrix.release_of(newest)
            if wanted and companion.specifier_for(release.series):
                grouped.setdefault(str(release.series), []).append(companion.name)
    return grouped


GROUPS = companions_by_series()


@pytest.mark.extended
@pytest.mark.parametrize("series", GROUPS)
def test_companions_work_beside_tensorflow(create, series):
    prefix = create("--tf", series, "--device", "cpu", *(f"--with={name}" for name in GROUPS[series]))
    failures = {}
    for name in GROUPS[series]:
        done = subprocess.run([interpreter_in(prefix), "-c", USES[name]], capture_output=True, text=True)
        if done.returncode:
            failures[name] = done.stderr[-1500:]
    assert not failures, "\n".join(f"{name}: {error}" for name, error in failures.items())

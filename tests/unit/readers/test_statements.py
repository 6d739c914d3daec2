import pytest

from tests.unit.readers.reading import read_file, summarize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Needs TensorFlow 1.14.", "tensorflow==1.14.*"),
        ("Tested with **Keras** v2.2.4 and Python 3.6.9", "keras==2.2.4 python==3.6.*"),
        ("- `tensorflow-gpu >= 1.12`\n- python3 (>=3.5)", "tensorflow>=1.12 python>=3.5"),
        ("| [TensorFlow](https://site.example) | r1.4 or later |", "tensorflow>=1.4"),
        ("TF 2.3+", "tensorflow>=2.3"),
        ("tensorflow>=1.12,<2.0", "tensorflow<2.0,>=1.12"),
        ("A model in TensorFlow 2", "tensorflow<3,>=2"),
        ("A model in Tensorflow2.0", "tensorflow<3,>=2"),
        ("It uses TensorFlow 1.x", "tensorflow<2,>=1"),
        ("TensorFlow 2.0.0-beta1", "tensorflow==2.0.*"),
        ("It needs TensorFlow 2. We tested TensorFlow 2.7, 2.10 and 2.13.", "tensorflow<2.14,>=2.7"),
        ("TensorFlow versions from 1.8.0 to 1.14.0", "tensorflow<1.15,>=1.8.0"),
        ("TensorFlow 1.13\n\nAlso runs on TensorFlow 1.15", "tensorflow<1.16,>=1.13"),
        ("Python 2.7 or 3.6", "python==3.6.*"),
        ("TensorFlow 1.15 or earlier", "tensorflow<1.16"),
        ("It is not\ncompatible with TensorFlow 2.16", "tensorflow<2.16"),
        ("It doesn't support TensorFlow 1.x", "tensorflow>=2"),
        ("It does not work with TensorFlow < 1.12", "tensorflow>=1.12"),
        ("Use TensorFlow >= 1.12, but not TensorFlow 2", "tensorflow>=1.12 tensorflow<2"),
        ("Needs TensorFlow 2.4. TensorFlow 1.15 is not supported.", "tensorflow==2.4.*"),
        (
            "[![TF](https://site.example/badge/tensorflow-1.14-blue)](https://site.example)",
            "tensorflow==1.14.*",
        ),
        ("Support for TensorFlow 2 is planned.", ""),
        ("If you want TensorFlow 1.15, take version 0.2.", ""),
        ("For TensorFlow 2, see the other folder.", ""),
        ("It was not tested with TensorFlow 2.", ""),
        ("[The TensorFlow 2 version](https://github.com/ada/lab2)", ""),
        ("tensorflow-addons 0.8, opencv-python 3.4, Python 3, TensorFlow 3D, TensorFlow 2019", ""),
        ("cd tf2", ""),
        (
            "# Lab\n\n## Changelog\n### May\nAdded TensorFlow 1.2\n## Needs\nTensorFlow 1.9",
            "tensorflow==1.9.*",
        ),
    ],
)
def test_a_statement_limits_a_version_and_a_doubtful_one_does_not(tmp_path, text, expected):
    assert summarize(read_file(tmp_path, "README.md", text)) == [f"?{line}" for line in expected.split()]


def test_a_statement_can_be_cited(tmp_path):
    text = "# Lab\n\nIt is small. It is\nnot compatible with TensorFlow 2.16."
    (line,) = read_file(tmp_path, "INSTALL", text).dependencies
    assert (line.original_text, line.line_number) == ("It is not compatible with TensorFlow 2.16", 4)

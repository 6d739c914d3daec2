import json

import pytest

from tests.unit.readers.reading import read_file, summarize
from tfenv.errors import BadRequest

FILES = {"requirements.txt": "six\n", "private.txt": "-i https://private.example/simple\nsecret\n"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("$ sudo -H pip3 install -U a==1 'b>=2,<3' c>=4 > log.txt 2>&1", ["a==1", "b<3,>=2", "c>=4"]),
        ("(lab) ada@host:~$ python3 -m pip --quiet install --target out a == 1  # b", ["a==1"]),
        ("uv pip install --python 3.9 a \\\n  b && cd x; /opt/bin/pip install c | tee d", ["a", "b", "c"]),
        ("conda create -y -n lab python=3.7 -c conda-forge ffmpeg", ["python==3.7.*", "ffmpeg"]),
        ("pip install -qr requirements.txt -r missing.txt -r ../outside.txt", ["six"]),
        ("pip install -c requirements.txt -e .[test] ./lab dist/*.whl", ["?six"]),
        ("pip install git+https://git.example/a.git#egg=a", ["a @ git+https://git.example/a.git"]),
        ("pip install <your package> $NAME package_name [options] ... a==$V b==X.Y", ["a", "b"]),
        ("export V=1.2\npip install a==$V b==${W:-3}", ["a==1.2", "b==3"]),
        ("pip install a and then run it", ["a"]),
        ("echo pip install a; pip uninstall b; pip install 'c", []),
        ("pip install -i https://private.example/simple a tensorflow==2.4", ["-a", "tensorflow==2.4"]),
        ("pip install a -r private.txt\npip install b", ["-a", "-secret", "b"]),
        ("pip install --extra-index-url=$OURS a", ["-a"]),
        ("PIP_INDEX_URL=https://private.example pip install a", ["-a"]),
        ("pip config set global.index-url https://private.example\npip install a", ["-a"]),
        ("mamba install -c ours a\nconda install ours::b c", ["-a", "-b", "c"]),
        ("1. Run `pip install a`, or `conda install b`.", ["a", "b"]),
    ],
)
def test_an_install_line(tmp_path, line, expected):
    file = read_file(tmp_path / "lab", "README.md", line, {**FILES, "../outside.txt": "hidden"})
    assert summarize(file) == expected
    assert not any(dependency.index for dependency in file.dependencies)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FROM tensorflow/tensorflow:1.14.0-gpu-py3", ["tensorflow==1.14.0"]),
        ("from --platform=linux/amd64 images.example/tensorflow/tensorflow AS base", ["tensorflow"]),
        ("ARG V=2.0.0b1\nFROM tensorflow/tensorflow:${V}-gpu", ["tensorflow==2.0.*"]),
        ("FROM nvidia/cuda:10.0-cudnn7-devel\nFROM python:3.7.9-slim", ["cuda==10.0.*", "python==3.7.*"]),
        ("ARG BASE\nFROM $BASE\nFROM tensorflow/serving:2.4.1", []),
        (
            "ENV A 1\nENV B=2 \\\n C=$A\nRUN pip install a==$A \\\n # no\n b==$B c==$C",
            ["a==1", "b==2", "c==1"],
        ),
        ('RUN ["pip", "install", "a>1"]\nRUN /bin/bash -c "pip install b"', ["a>1", "b"]),
        ("RUN --mount=type=cache pip install -r /app/requirements.txt", ["six"]),
        ("RUN <<EOF\npip install a\nEOF\nCMD pip install b", ["a"]),
        ("ENV PIP_EXTRA_INDEX_URL=https://private.example\nRUN pip install a", ["-a"]),
        ("ENV A=$A$A\nARG B=$B\nRUN pip install a$A $B c", ["c"]),
    ],
)
def test_a_dockerfile(tmp_path, text, expected):
    assert summarize(read_file(tmp_path, "gpu.Dockerfile", text, FILES)) == expected


WORKFLOW = """
jobs:
  test:
    strategy:
      matrix:
        python-version: &pythons [3.8, 3.10, pypy3]
        tf: ["2.4.1", "2.10.*"]
        exclude: [{tf: "1.0"}]
    env: {TF: "${{ matrix.tf }}"}
    steps:
      - with: {python-version: "${{ matrix.python-version }}"}
      - run: |
          pip install -r requirements.txt
          pip install "tensorflow==$TF"
  again: {python: *pythons}
"""
TRAVIS = "python: [2.7, 3.6]\nenv:\n- TF=1.13.1 A=1\n- TF=1.15\ninstall:\n- pip install tensorflow==$TF"
TOX = """
[tox]
envlist = py{36,37}-tf{1,2}, py310
[testenv]
deps =
    tf1: tensorflow==1.15.*
    tf2: tensorflow>=2.0,<2.3
    -r{toxinidir}/requirements.txt
[testenv:docs]
deps = sphinx
"""


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (".github/workflows/test.yml", WORKFLOW, ["?python<3.11,>=3.8", "six", "tensorflow<2.11,>=2.4.1"]),
        (".travis.yml", TRAVIS, ["?python==3.6.*", "tensorflow<1.16,>=1.13.1"]),
        (".gitlab-ci.yml", "image: python:3.8\ntest: {script: [pip install a]}", ["?python==3.8.*", "a"]),
        (".circleci/config.yml", "jobs: {a: {steps: [{run: {command: pip install a}}]}}", ["a"]),
        ("tox.ini", TOX, ["?python<3.11,>=3.6", "tensorflow<2.3,>=1.15", "six"]),
    ],
    ids=["github", "travis", "gitlab", "circleci", "tox"],
)
def test_the_matrix_of_a_ci_file_becomes_a_range(tmp_path, name, text, expected):
    assert summarize(read_file(tmp_path, name, text, FILES)) == expected


def notebook(*cells, python=""):
    code = [{"cell_type": "code", "source": source, "outputs": [{"text": text}]} for source, text in cells]
    return json.dumps({"metadata": {"language_info": {"version": python}}, "cells": code})


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("!pip install -q a\nif x:\n  %pip install b\n# !pip install c", "", ["a", "b"]),
        ("!{sys.executable} -m pip install a {name}\ntext = 'pip install b'", "", ["a"]),
        ("%%bash\nsudo pip install a", "", ["a"]),
        ("%tensorflow_version 1.x", "", ["?tensorflow==1.*"]),
        ("import tensorflow as tf\ntf.__version__", "'2.0.0-beta1'", ["?tensorflow==2.0.*"]),
        ("print(np.__version__)\nprint(tf.version.VERSION)", "1.19.5\n2.4.1", ["?tensorflow==2.4.1"]),
        ("print(sys.version)\nprint('TF:', tf.__version__)", "3.7.9\nTF: 2.4.1", ["?tensorflow==2.4.1"]),
        ("print(tf.__version__)\nshow()", "2.4.1\n1.0.0", []),
        ("assert tf.__version__ > '2'\nprint(other)", "1.2.3", []),
        ("import keras\nprint(keras.__version__)", "Using TensorFlow backend.\n2.2.4", ["?keras==2.2.4"]),
        ("from tensorflow import keras\nprint(keras.__version__)", "2.4.0", []),
        (
            "!pip install a",
            "Requirement already satisfied: tensorflow>=2 in /lib (from a) (2.3.0)",
            ["?tensorflow==2.3.0", "a"],
        ),
        (
            "!pip install a",
            "Successfully installed tensorflow-gpu-2.4.1 tensorflow-hub-0.9.0",
            ["?tensorflow==2.4.1", "a"],
        ),
    ],
)
def test_a_cell_of_a_notebook(tmp_path, source, output, expected):
    assert summarize(read_file(tmp_path, "lesson.ipynb", notebook((source, output)))) == expected


def test_each_line_knows_its_place(tmp_path):
    lesson = read_file(tmp_path, "a.ipynb", notebook(("", ""), ("x = 1\n!pip install a", ""), python="3.7.9"))
    places = [(line.original_text, line.cell, line.line_number) for line in lesson.dependencies]
    assert places == [("Python 3.7.9", 0, 0), ("a", 2, 2)]
    workflow = read_file(tmp_path, ".github/workflows/test.yml", WORKFLOW)
    assert workflow.dependencies[-1].line_number == 14
    requirements = read_file(tmp_path, "requirements.txt", "# pins\na \\\n ==1\n\nb")
    assert [line.line_number for line in requirements.dependencies] == [2, 5]


def test_a_script_with_too_many_commands_is_refused(tmp_path):
    with pytest.raises(BadRequest, match="too many commands"):
        read_file(tmp_path, "Dockerfile", f"ENV A={'a' * 900}\n" + "RUN pip install $A $A $A\n" * 100)

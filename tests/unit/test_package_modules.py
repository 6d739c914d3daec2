"""A package's main module is found from the files that it installs."""

import pytest

from tests.unit.made_up_runs import add_distribution
from tfenv.diagnose.packages.package_modules import (
    choose_main_module,
    list_modules,
    modules_of_distribution,
)
from tfenv.install.installed_packages import distributions_in


@pytest.mark.parametrize(("package", "files", "module"), [
    ("six", "six.py __pycache__/six.cpython-37.pyc six-1.dist-info/RECORD", "six"),
    ("keras-cv", "benchmarks/__init__.py benchmarks/a.py keras_cv/__init__.py", "keras_cv"),
    ("pyyaml", "_yaml/__init__.py _yaml/a.py yaml/__init__.py", "yaml"),
    ("scikit-learn", "tests/__init__.py tests/a.py setup.py sklearn/__init__.py", "sklearn"),
    ("tf-models-official", "orbit/__init__.py official/__init__.py official/nlp/a.py", "official"),
    ("ujson", "ujson.cpython-37m-x86_64-linux-gnu.so ujson.libs/libz.so", "ujson"),
    ("ujson", "ujson.cp310-win_amd64.pyd", "ujson"),
    ("google-cloud-storage", "google/cloud/storage/__init__.py", "google.cloud.storage"),
    ("protos", "google/api/http_pb2.py", "google.api"),
    ("pillow", "PIL/__init__.py PIL/Image.py", "PIL.Image"),
    ("ruff", "../../../bin/ruff ../../../bin/tool.py", None),
    ("types-six", "six-stubs/__init__.pyi", None),
    ("careless", "docs/conf.py examples/train.py setup.py", None),
])  # fmt: skip
def test_the_main_module_is_chosen(package, files, module):
    modules = list_modules(file.split("/") for file in files.split())
    assert choose_main_module(package, modules) == module


def test_a_folder_that_a_path_file_adds_is_not_a_namespace(tmp_path):
    site = tmp_path / "site-packages"
    add_distribution(site, "viewer-sdk", "1.0")
    (distribution,) = distributions_in(site)
    (site / "viewer.pth").write_text("viewer_sdk\n")
    (distribution.metadata_path / "RECORD").write_text("viewer.pth,,\nviewer_sdk/viewer/__init__.py,,\n")
    assert list(modules_of_distribution(distribution)) == ["viewer"]

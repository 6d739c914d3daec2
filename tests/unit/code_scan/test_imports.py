"""The scan tells outside modules from the project's own, and knows the packages that provide them."""

import pytest

from tests.unit.code_scan.projects import scan_project, write_files
from tfenv.importer.code.scan import scan_code
from tfenv.importer.project_files import list_project_files
from tfenv.matrix import import_names
from tfenv.matrix.data_files import read_shipped
from tfenv.util.requirement_lines import normalize_name


def test_an_import_is_optional_if_it_may_not_run(tmp_path):
    code = """\
        import os, cPickle, imp, tomllib, plain.part
        from . import sibling
        from google.cloud import storage
        try:
            import guarded
        except ImportError:
            import fallback
        if debug:
            import conditional
        def f():
            import late
        if __name__ == "__main__":
            import in_main
    """
    imports = scan_project(tmp_path, {"main.py": code}).imports
    assert [use.module for use in imports if not use.is_optional] == ["plain.part", "google.cloud", "in_main"]
    assert [use.module for use in imports if use.is_optional] == [
        "guarded",
        "fallback",
        "conditional",
        "late",
    ]
    assert (imports[1].members, str(imports[1].place)) == (("storage",), "main.py line 3")


@pytest.mark.parametrize(
    ("importer", "module", "others", "is_own"),
    [
        ("tools/a.py", "helper", "tools/helper.py", True),
        ("tools/a.py", "lib.x", "lib/x.py", True),
        ("tests/a.py", "lib", "src/lib/__init__.py", True),
        ("tools/a.py", "roi", "lib/deep/roi/__init__.py", True),
        ("a.py", "nms", "nms.pyx", True),
        ("a.py", "labels_pb2", "labels.proto", True),
        ("a.py", "yaml", "yaml.py", True),
        ("tools/a.py", "datasets.voc", "lib/datasets/__init__.py lib/datasets/voc.py", True),
        ("app/models/a.py", "helper", "app/__init__.py app/helper.py", True),
        ("a.py", "object_detection.utils", "research/object_detection/utils/x.py", True),
        ("a.py", "yaml", "pkg/__init__.py pkg/utils/__init__.py pkg/utils/yaml.py", False),
        ("pkg/a.py", "yaml", "pkg/__init__.py pkg/yaml.py", False),
        ("pkg/a.py", "keras.layers", "pkg/__init__.py pkg/keras/__init__.py pkg/keras/layers.py", False),
        ("a.py", "tensorflow", "tensorflow/example.py", False),
        ("a.py", "seaborn", "examples/seaborn.py", False),
        ("examples/gym.py", "gym", "", False),
        ("a.py", "rare", "pkg/__init__.py pkg/rare.py", False),
        ("a.py", "rare", "rare/notes.txt", False),
        ("a.py", "caffe", "converters/caffe/convert.py", False),
    ],
)
def test_own_modules_are_no_outside_imports(tmp_path, importer, module, others, is_own):
    scan = scan_project(tmp_path, {importer: f"import {module}", **dict.fromkeys(others.split(), "")})
    assert [use.module for use in scan.imports] == ([] if is_own else [module])
    assert (module.partition(".")[0] in scan.own_modules) == is_own


def test_a_copy_of_a_known_package_counts_where_a_script_puts_it_on_the_path(tmp_path):
    script = "import sys\nsys.path.insert(0, '../vendor')\nimport pycocotools"
    scan = scan_project(tmp_path, {"tools/a.py": script, "vendor/pycocotools/__init__.py": ""})
    assert (scan.imports, scan.import_roots) == ((), ("vendor",))


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        ({"main.py": "import helper", "helper.py": "", "tests/__init__.py": ""}, ()),
        ({"tests/a.py": "import helper", "helper.py": ""}, (".",)),
        ({"pkg/__init__.py": "", "pkg/train.py": "import pkg.model"}, (".",)),
        ({"src/pkg/__init__.py": ""}, ("src",)),
        ({"src/__init__.py": "", "src/pkg/__init__.py": "", "a.py": "import src.pkg"}, (".",)),
        ({"one/utils/a.py": "", "two/utils/a.py": "", "one/more/b.py": "import utils.a"}, ()),
    ],
)
def test_import_roots_are_the_folders_that_own_imports_need(tmp_path, files, roots):
    assert scan_project(tmp_path, files).import_roots == roots


def test_a_file_that_is_given_alone_knows_the_modules_beside_it(tmp_path):
    write_files(tmp_path, {"a.py": "import helper, pkg, yaml", "helper.py": "import cv2", "pkg/x.py": ""})
    assert [use.module for use in scan_code(list_project_files(tmp_path / "a.py")).imports] == ["yaml"]


def test_build_scripts_give_no_imports(tmp_path):
    files = {"setup.py": "import Cython", "docs/source/conf.py": "import sphinx", "conf.py": "import yaml"}
    assert [use.module for use in scan_project(tmp_path, files).imports] == ["yaml"]


@pytest.mark.parametrize(
    ("module", "package"),
    [
        ("cv2", "opencv-python"),
        ("sklearn.metrics.pairwise", "scikit-learn"),
        ("tensorflow_hub", "tensorflow-hub"),
        ("IPython.display", "ipython"),
        ("google.protobuf.text_format", "protobuf"),
        ("mpl_toolkits.mplot3d", "matplotlib"),
        ("mpl_toolkits.basemap", "basemap"),
        ("google", None),
        ("ipython", None),
        ("object_detection.utils", None),
    ],
)
def test_the_longest_known_prefix_gives_the_package(module, package):
    assert import_names.package_for_import(module) == package


def test_a_module_can_have_several_packages_or_a_reason_for_none():
    assert "opencv-python-headless" in import_names.packages_for_import("cv2.aruco")
    assert "Colab" in import_names.why_not_installable("google.colab.drive")
    assert import_names.why_not_installable("google.protobuf") is None


def test_the_tables_of_import_names_agree():
    table = import_names.load_import_names()
    for module, packages in table.items():
        assert import_names.packages_for_import(module) == tuple(map(normalize_name, packages))
        assert not import_names.is_standard_module(module)
    assert set(read_shipped("recipes/import-names.toml")["common_file_names"]["names"]) <= set(table)

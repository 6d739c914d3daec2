import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tests.tiny_packages import locked
from tests.unit.made_up_runs import (
    GPU_STACK,
    RTX_3060,
    add_distribution,
    evidence_of,
    installation_at,
    raised,
    run_on,
)
from tfenv.diagnose.build_info import BuildInfo, parse_build_info
from tfenv.diagnose.catalog import load_templates
from tfenv.diagnose.cuda_files import has_own_cuda
from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs
from tfenv.diagnose.verify.activation import activation_changes
from tfenv.diagnose.verify.anonymize import hide_user
from tfenv.diagnose.verify.causes import diagnose
from tfenv.diagnose.verify.lock_comparison import (
    ExtraPackage,
    describe_changed_packages,
    describe_replaced_packages,
    find_extra_packages,
    find_replaced_conda_packages,
)
from tfenv.diagnose.verify.markdown import render_report
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.diagnose.verify.summary import verdict_sentence
from tfenv.diagnose.verify.verdict import judge
from tfenv.diagnose.wording import describe_allowed_versions
from tfenv.host.model import DriverProblem, Gpu
from tfenv.lock.model import Package
from tfenv.probe.model import Stage

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the libraries have their Linux names")

PROTOBUF_ERROR = "TypeError: Descriptors cannot be created directly."
ABORTED = Stage("convolution", "failed", exit_code=-6)
NO_GPU_LISTED = Stage("devices", "failed", detail="TensorFlow lists no GPU")


@pytest.fixture
def prefix(tmp_path):
    site = tmp_path / "env" / "site"
    add_distribution(site, "tensorflow", "2.8.0", "numpy>=1.20", "protobuf>=3.9.2", "keras<2.9,>=2.8.0rc0")
    add_distribution(site, "pip", "24.0")
    return tmp_path / "env"


def install(prefix, **versions):
    for name, version in {"numpy": "1.23.5", "protobuf": "3.19.6", "keras": "2.8.0", **versions}.items():
        if version:
            add_distribution(prefix / "site", name, version)
    return installation_at(prefix)


def findings_of(evidence):
    return diagnose(evidence, failed=judge(evidence.run, evidence.expected, evidence.host) == "failed")


def ids(findings):
    return [(finding.id, finding.severity) for finding in findings]


def libraries(*seen, status="failed"):
    return Stage("libraries", status, facts={"libraries": list(seen)})


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return str(path)


def test_a_healthy_environment_has_no_finding(prefix):
    assert findings_of(evidence_of(install(prefix), run_on("GPU"), GPU_STACK, RTX_3060)) == []


def test_a_dependency_outside_its_range_is_only_noted_where_training_passed(prefix):
    findings = findings_of(evidence_of(install(prefix, keras="2.9.0"), run_on("CPU")))
    assert ids(findings) == [("dependency-outside-range", "info")]


def test_the_package_that_the_log_blames_is_first_and_one_command_fixes_the_next_too(prefix):
    installation = install(prefix, numpy="2.2.6", protobuf="6.33.0")
    findings = findings_of(evidence_of(installation, run_on("CPU", raised("import", PROTOBUF_ERROR))))
    assert ids(findings) == [("protobuf-mismatch", "error"), ("dependency-outside-range", "warning")]
    assert "protobuf<3.21,>=3.9.2" in findings[0].fix
    assert "numpy<2,>=1.20" in findings[0].fix


def test_a_wrong_version_is_told_with_both_numbers(prefix):
    installation = install(prefix, numpy="2.4.6", protobuf="6.33.0")
    run = run_on("CPU", raised("import", "AttributeError: _ARRAY_API not found"))
    cause, suspect = findings_of(evidence_of(installation, run))
    assert cause.summary == "TensorFlow 2.8 needs NumPy 1. You have 2.4.6."
    assert suspect.summary == (
        "TensorFlow 2.8 also needs protobuf 3.9.2 or newer, but below 3.21. You have 6.33.0."
    )
    assert suspect.fix.startswith("If it still fails, fix this too. Run `")


@pytest.mark.parametrize(("allowed", "installed", "words"), [
    ("<2.0.0,>=1.23.5", "2.4.6", "1"),
    ("<2.0.0,>=1.23.5", "1.21", "1.23.5 or newer, but below 2.0.0"),
    ("<2,~=1.19.2", "2.0", "1.19.2 or newer, but below 1.20"),
    ("!=4.21.0,<5,>=3.20.3", "6.0", "3.20.3 or newer, but below 5"),
    ("!=4.21.0,>=3.20.3", "4.21.0", "!=4.21.0,>=3.20.3"),
    ("<=1.24.3,>=1.22", "1.26", "1.22 or newer, up to 1.24.3"),
    ("<3", "3.1", "below 3"),
    (">=1.20", None, "1.20 or newer"),
    ("==2.8.*", "2.9", "2.8"),
    ("", None, ""),
])  # fmt: skip
def test_a_range_of_versions_in_words(allowed, installed, words):
    assert describe_allowed_versions(SpecifierSet(allowed), installed and Version(installed)) == words


def test_a_failure_elsewhere_is_not_laid_to_a_package_outside_its_range(prefix):
    findings = findings_of(
        evidence_of(install(prefix, keras="2.9.0"), run_on("CPU", raised("matmul", "OSError: no")))
    )
    assert ids(findings) == [("stage-failed", "error"), ("dependency-outside-range", "warning")]


def test_a_missing_dependency_is_named(prefix):
    run = run_on("CPU", raised("import", "ModuleNotFoundError: No module named 'numpy'"))
    assert findings_of(evidence_of(install(prefix, numpy=None), run))[0].id == "dependency-missing"


def test_the_user_site_comes_before_the_mismatch_that_it_causes(prefix, tmp_path):
    install(prefix)
    add_distribution(tmp_path / "user", "protobuf", "4.25.3")
    installation = installation_at(prefix, tmp_path / "user", user_site=tmp_path / "user")
    failed = findings_of(evidence_of(installation, run_on("CPU", raised("import", PROTOBUF_ERROR))))
    assert ids(failed) == [("user-site-shadowing", "error"), ("protobuf-mismatch", "error")]
    assert ids(findings_of(evidence_of(installation, run_on("CPU"))))[0] == ("user-site-shadowing", "warning")


def test_two_distributions_are_named_but_a_metapackage_is_not(prefix, tmp_path):
    add_distribution(prefix / "site", "tensorflow-gpu", "2.8.0")
    assert ids(findings_of(evidence_of(install(prefix), run_on("CPU")))) == [
        ("tensorflow-duplicated", "warning")
    ]

    add_distribution(tmp_path / "win" / "site", "tensorflow-intel", "2.12.0")
    add_distribution(tmp_path / "win" / "site", "tensorflow", "2.12.0", "tensorflow-intel==2.12.0")
    assert (
        findings_of(evidence_of(installation_at(tmp_path / "win", build=BuildInfo(False)), run_on("CPU")))
        == []
    )


@pytest.mark.parametrize(
    ("conda_version", "expected"), [("1.21.0", [("conda-pip-mix", "warning")]), ("1.23.5", [])]
)
def test_pip_over_conda_is_noticed(prefix, conda_version, expected):
    record = prefix / "conda-meta" / f"numpy-{conda_version}-py310_0.json"
    touch(record)
    files = ["site/numpy/core.so", f"site/numpy-{conda_version}.dist-info/METADATA"]
    record.write_text(json.dumps({"files": files}), encoding="utf-8")
    assert ids(findings_of(evidence_of(install(prefix), run_on("CPU")))) == expected


def test_a_cpu_build_on_a_machine_with_a_card(prefix):
    installation = replace(install(prefix), build=BuildInfo(False))
    run = run_on("CPU", NO_GPU_LISTED, Stage("import", "passed", facts={"built_with_cuda": False}))
    assert ids(findings_of(evidence_of(installation, run, host=RTX_3060))) == [("gpu-unused", "error")]


@pytest.mark.parametrize(("host", "cause"), [
    (replace(RTX_3060, driver=None, driver_problem=DriverProblem("driver-missing", "")), "driver-missing"),
    (replace(RTX_3060, gpus=(Gpu("T4", Version("7.5")),), driver="440.33"), "driver-too-old"),
    (replace(RTX_3060, gpus=(Gpu("GTX 760", Version("3.0")),), driver="470.82.01"), "gpu-too-old"),
    (RTX_3060, "gpu-unused"),
])  # fmt: skip
def test_why_a_card_is_not_listed(prefix, host, cause):
    assert (
        findings_of(evidence_of(install(prefix), run_on("CPU", NO_GPU_LISTED), GPU_STACK, host))[0].id
        == cause
    )


@linux_only
def test_a_library_of_another_cuda_is_pointed_out(prefix):
    other = touch(prefix / "site/nvidia/cuda_runtime/lib/libcudart.so.12")
    stage = libraries({"name": "libcudart.so.11.0", "component": "cudart", "problem": "missing"})
    (found,) = findings_of(
        evidence_of(install(prefix), run_on("CPU", stage, NO_GPU_LISTED), GPU_STACK, RTX_3060)
    )
    assert found.id == "cuda-library-missing"
    assert f"There is only {other}" in found.evidence


@linux_only
@pytest.mark.parametrize(("version", "changed", "first"), [
    pytest.param("8.3.2", (), ("library-shadowed", "warning"), id="newer-and-trains"),
    pytest.param("8.3.2", [ABORTED], ("cudnn-version-mismatch", "error"), id="report-4"),
    pytest.param("8.0.5", [raised("training", "Error")], ("cudnn-version-mismatch", "error"), id="older"),
])  # fmt: skip
def test_a_stray_cudnn_that_wins(prefix, version, changed, first):
    own = touch(prefix / "site/nvidia/cudnn/lib/libcudnn.so.8")
    cudnn = {"name": "libcudnn.so.8", "component": "cudnn", "path": "/opt/libcudnn.so.8", "version": version}
    run = run_on("GPU", libraries({**cudnn, "copies": [own]}, status="passed"), *changed)
    findings = findings_of(evidence_of(install(prefix), run, GPU_STACK, RTX_3060))
    assert ids(findings)[0] == first
    assert own in findings[0].evidence


def test_a_missing_late_part_comes_before_the_crash_that_it_causes(prefix):
    front = {"name": "cudnn64_8.dll", "component": "cudnn", "path": "cudnn64_8.dll", "version": "8.1.0"}
    part = {
        "name": "cudnn_cnn_infer64_8.dll",
        "component": "cudnn_cnn_infer",
        "part": True,
        "problem": "missing",
    }
    run = run_on("GPU", libraries(front, part), Stage("convolution", "failed", exit_code=0xC0000409))
    cause, symptom = findings_of(evidence_of(install(prefix), run, GPU_STACK, RTX_3060))
    assert "cudnn_cnn_infer64_8.dll" in cause.summary
    assert "convolution stage" in symptom.summary
    assert "STATUS_STACK_BUFFER_OVERRUN" in symptom.summary


def test_an_import_that_needs_the_driver_is_told_from_the_usual_noise(prefix):
    message = "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"
    linked = replace(raised("import", message), facts={"error": {"message": message}})
    noise = "W dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'; dlerror: not found"
    installation = install(prefix)
    assert findings_of(evidence_of(installation, run_on("CPU", linked)))[0].id == "driver-missing"
    unrelated = run_on("CPU", raised("import", f"{noise}\nKeyError: 1"))
    assert findings_of(evidence_of(installation, unrelated))[0].id == "stage-failed"


def test_a_release_that_links_to_the_driver_says_so(tmp_path):
    add_distribution(tmp_path / "site", "tensorflow-gpu", "1.13.2")
    no_driver = Stage("driver", "skipped", facts={"load_error": "libcuda.so.1 was not found"})
    run = run_on("CPU", raised("import", "ImportError: Traceback (most recent call last):"), no_driver)
    (found,) = findings_of(evidence_of(installation_at(tmp_path, build=BuildInfo(True)), run))
    assert (found.id, "--tf 1.13 --device cpu" in found.fix) == ("driver-missing", True)


def test_a_hang_names_its_stage(prefix):
    run = run_on("GPU", Stage("convolution", "failed", detail="no answer in 300 s", hung=True))
    (found,) = findings_of(evidence_of(install(prefix), run, GPU_STACK, RTX_3060))
    assert (found.id, found.summary) == ("silent-stop", "The convolution stage did not finish in time.")


@linux_only
def test_cuda_that_pytorch_brought_does_not_make_a_gpu_environment(prefix):
    touch(prefix / "site/nvidia/cudnn/lib/libcudnn.so.8")
    alone = install(prefix)
    assert has_own_cuda(alone, find_tensorflow_needs(alone, alone.tensorflow))
    add_distribution(prefix / "site", "torch", "2.0.1", "nvidia-cudnn-cu11==8.5.0.96")
    shared = installation_at(prefix)
    assert not has_own_cuda(shared, find_tensorflow_needs(shared, shared.tensorflow))


def test_a_build_for_another_cuda_is_not_held_to_the_matrix(prefix):
    installation = replace(install(prefix), build=BuildInfo(True, Version("10.2"), Version("7")))
    needs = find_tensorflow_needs(installation, installation.tensorflow)
    assert (str(needs.cuda), str(needs.cudnn), needs.caps) == ("10.2", "7", ())


@pytest.mark.parametrize(("text", "expected"), [
    ("[('cuda_version', '11.2'), ('cudnn_version', '8'), ('is_cuda_build', True)]", (True, "11.2", "8")),
    ("{'cuda_version': '64_112', 'cudnn_version': '64_8', 'is_cuda_build': True}", (True, "11.2", "8")),
    ("is_cuda_build = True\ncuda_version_number = '10.0'\ncudnn_version_number = '7'", (True, "10.0", "7")),
    ("OrderedDict([('is_cuda_build', False)])", (False, "None", "None")),
    ("", (None, "None", "None")),
])  # fmt: skip
def test_build_records_of_each_age(text, expected):
    build = parse_build_info(text)
    assert (build.has_cuda, str(build.cuda), str(build.cudnn)) == expected


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["cuda_version", "is_cuda_build", "': '", "=", "64_", "True", "."])
        | st.text(max_size=4)
    )
)
def test_no_build_record_raises(pieces):
    assert isinstance(parse_build_info("".join(pieces)), BuildInfo)


def test_drift_tells_changed_and_missing_from_added():
    packages = [
        Package("conda", "cudnn", "8.1.0.77", ""),
        Package("wheel", "NumPy", "1.23.5", ""),
        Package("wheel", "absl_py", "1.0", ""),
        Package("conda", "graphviz", "12.0", ""),
    ]
    installed = {
        ("pip", "numpy"): "2.0.2",
        ("pip", "absl-py"): "1.0.0",
        ("conda", "graphviz"): "12.0",
        ("pip", "graphviz"): "0.20",
    }
    assert describe_changed_packages(packages, installed) == [
        "cudnn is missing; the lock has 8.1.0.77",
        "NumPy is 2.0.2; the lock has 1.23.5",
    ]
    assert find_extra_packages(locked(*packages), installed) == [ExtraPackage("graphviz", "0.20", "pip")]


def test_pip_replaces_a_conda_package_only_if_that_holds_the_same_python_package(tmp_path):
    files_by_package = {
        "pytables-3.7.0-0": ["lib/python3.10/site-packages/tables-3.7.0.dist-info/METADATA"],
        "six-1.16.0-0": ["lib/python3.10/site-packages/six-1.16.0.dist-info/METADATA"],
        "graphviz-12.0-0": ["bin/dot"],
    }
    (tmp_path / "conda-meta").mkdir()
    for name, files in files_by_package.items():
        (tmp_path / "conda-meta" / f"{name}.json").write_text(json.dumps({"files": files}), encoding="utf-8")
    versions = {"tables": "3.9.2", "six": "1.16.0", "graphviz": "0.20"}
    extras = [ExtraPackage(name, version, "pip") for name, version in versions.items()]

    replaced = find_replaced_conda_packages(tmp_path, extras)
    assert [extra.name for extra in replaced] == ["tables", "six"]
    assert describe_replaced_packages(replaced) == ["tables is 3.9.2 from pip; the lock has 3.7.0 from conda"]


def with_editable(prefix, name, folder):
    """Return the installation, with this package installed from a folder that is on its search path."""
    metadata = add_distribution(prefix / "lib" / "python3.10" / "site-packages", name, "2.8.0")
    origin = {"url": folder.as_uri(), "dir_info": {"editable": True}}
    (metadata / "direct_url.json").write_text(json.dumps(origin), encoding="utf-8")
    install(prefix)
    return installation_at(prefix, metadata.parent, folder)


def started_in(folder, **origins):
    origins = {"tensorflow": "/env/tensorflow/__init__.py", **origins}
    return Stage("interpreter", "passed", facts={"cwd": str(folder), "origins": origins})


def test_a_stray_file_is_found_in_the_folder_of_an_editable_package(prefix, tmp_path):
    project = tmp_path / "project"
    stray = touch(project / "keras.py")
    run = run_on("CPU", started_in(project, keras=stray), raised("import", "ImportError: no"))
    first = findings_of(evidence_of(with_editable(prefix, "lab", project), run))[0]
    assert (first.id, first.severity) == ("module-shadowed", "error")
    assert first.fix.startswith(f"Rename {stray}")


def test_an_editable_package_does_not_hide_itself(prefix, tmp_path):
    project = tmp_path / "project"
    own_file = touch(project / "keras" / "__init__.py")
    run = run_on("CPU", started_in(project, keras=own_file))
    assert findings_of(evidence_of(with_editable(prefix, "keras", project), run)) == []


def test_an_error_in_an_editable_module_is_not_called_a_stray_file(prefix, tmp_path):
    project = tmp_path / "project"
    module = touch(project / "lab.py")
    run = run_on("CPU", started_in(project), raised("import", f'File "{module}"\nKeyError: 1'))
    findings = findings_of(evidence_of(with_editable(prefix, "lab", project), run))
    assert ids(findings) == [("stage-failed", "error")]


def test_the_limits_for_uv_are_no_reason_to_try_activation():
    assert activation_changes({}, {"UV_CONSTRAINT": "constraints.txt", "PATH": "bin"}) == {"PATH": "bin"}


@pytest.mark.parametrize(("home", "name", "text", "expected"), [
    ("/home/ada", "ada", "/home/ada/env, /scratch/ada/x, ada_env", "~/env, /scratch/USER/x, USER_env"),
    ("/home/ada", "ada", "adamax in /home/adam/env", "adamax in /home/USER/env"),
    (r"C:\Users\Zoë Li", "Zoë Li", r"'c:\\users\\zoë li\\env' C:/Users/Zoë Li/x", r"'~\\env' ~/x"),
    (r"C:\Users\Zoë Li", "Zoë Li", r"C:\Users\ZOELI~1\Temp", r"C:\Users\USER\Temp"),
    ("/", "a", "a file in /data/a/x", "a file in /data/USER/x"),
    ("/root", "root", "https://me:secret@packages.example", "https://****@packages.example"),
])  # fmt: skip
def test_the_user_is_removed_from_a_report(home, name, text, expected):
    assert hide_user(text, [home], [name]) == expected


def test_output_cannot_break_out_of_the_markdown(prefix):
    evidence = evidence_of(install(prefix), run_on("CPU", raised("import", "```\nError: a | b")))
    node = NodeReport(evidence.run, evidence.host, "failed", tuple(findings_of(evidence)))
    text = render_report(
        Report(evidence.installation.python, (node,), evidence.expected, evidence.installation)
    )
    assert "````text\n```\nError: a | b\n````" in text
    assert r"| import | failed | 0.0 | Error: a \| b |" in text
    assert "numpy==1.23.5" in text


def test_the_verdict_names_each_kind_of_gpu_once():
    devices = Stage("devices", "passed", facts={"gpus": [{"name": "NVIDIA A100"}] * 8})
    node = NodeReport(run_on("GPU", devices), RTX_3060, "gpu-trained", ())
    assert verdict_sentence(node) == "TensorFlow 2.8.4 trained a model on 8 GPUs (NVIDIA A100)."


def test_verify_never_sends_the_user_to_verify_for_a_cause_in_a_log():
    for template in load_templates().values():
        is_in_logs = template.has_signature or template.requires
        if is_in_logs and template.severity == "error" and template.id not in ("native-crash", "silent-stop"):
            assert "`tfenv verify`" not in template.fill("", {"repair_advice": "Repair it."}).fix, (
                template.key
            )


def test_a_library_that_a_log_misses_is_repaired_in_tfenvs_own_environment(prefix, monkeypatch):
    output = "Could not load library libcudnn_ops_infer.so.8. Error: cannot open shared object file"
    stage = replace(ABORTED, output=output)
    evidence = evidence_of(install(prefix), run_on("GPU"), GPU_STACK, RTX_3060)
    assert "`tfenv create --tf 2.8 --device gpu`" in evidence.logged_causes(stage)[0].fix

    monkeypatch.setattr("tfenv.store.get_name_or_prefix", lambda environment: environment.name)
    (cause,) = replace(evidence, environment=SimpleNamespace(name="lab")).logged_causes(stage)
    assert cause.id == "cudnn-sublibrary-missing"
    assert cause.fix.startswith("Run `tfenv repair lab`.")


def test_a_fix_has_one_upper_bound_where_tensorflow_and_tfenv_each_set_one(tmp_path):
    add_distribution(tmp_path / "site", "tensorflow", "2.8.4", "protobuf>=3.9.2,<3.20")
    add_distribution(tmp_path / "site", "pip", "24.0")
    installation = install(tmp_path, protobuf="6.33.0")
    findings = findings_of(evidence_of(installation, run_on("CPU", raised("import", PROTOBUF_ERROR))))
    assert "protobuf<3.20,>=3.9.2" in findings[0].fix

"""`explain` finds the final, innermost failure, whichever tool printed it and however it was pasted."""

import itertools
import textwrap

import pytest

from tests.unit.made_up_logs import SITE, START, first_finding, frame, raised
from tests.unit.user_text import code_texts, recipe_texts
from tfenv.diagnose.explain import analyze_log, explain_log
from tfenv.diagnose.explain.segments import SEGMENT_SIZE
from tfenv.matrix import load_matrix

ERROR = "AttributeError: module 'tensorflow' has no attribute 'get_default_graph'"
FILE = f"{SITE}/keras/backend/tensorflow_backend.py"
CODE = "graph = tf.get_default_graph()"
STAMP = "2023-05-17 14:39:30.489082: W dso_loader.cc:64] "
NO_CUDA = f"{STAMP}Could not load dynamic library 'libcudnn.so.8'\n{STAMP}Cannot dlopen some GPU libraries.\n"
PLAIN = raised(ERROR, "Sequential()", frame(FILE, CODE, "get_uid"))


def failure_of(log):
    return analyze_log([log]).failure


@pytest.mark.parametrize(
    "log",
    [
        pytest.param(PLAIN, id="python"),
        pytest.param(PLAIN.replace("\n", " "), id="one-line"),
        pytest.param(
            PLAIN.replace(SITE, "C:\\Python38\\lib\\site-packages").replace("/", "\\"), id="windows"
        ),
        pytest.param(PLAIN.removeprefix(START), id="no-heading"),
        pytest.param(textwrap.indent(PLAIN, "E   "), id="pytest"),
        pytest.param(
            f"{FILE} in get_uid(prefix)\n     53     \n---> 54     {CODE}\n     55 pass\n\n{ERROR}",
            id="ipython-7",
        ),
        pytest.param(f"File {FILE}:54, in get_uid(prefix)\n---> 54 {CODE}\n\n{ERROR}", id="ipython-8"),
        pytest.param(
            f"[{FILE}](https://localhost:8080/#) in get_uid(prefix)\n---> 54 {CODE}\n{ERROR}", id="colab"
        ),
        pytest.param(
            f"Error in py_call_impl(x) :\n  {ERROR}\nDetailed traceback:\n{frame(FILE, CODE, 'get_uid')}",
            id="r",
        ),
        pytest.param(
            f"ValueError: in user code:\n    {FILE}:54 get_uid  *\n        {CODE}\n    {ERROR}",
            id="autograph",
        ),
    ],
)
def test_each_form_of_a_traceback_gives_the_owner_of_the_failing_frame(log):
    innermost = failure_of(log).innermost_frame
    assert (innermost.module, innermost.function) == ("keras.backend.tensorflow_backend", "get_uid")
    assert innermost.source.startswith(CODE)
    assert first_finding(log).id == "keras-mismatch"


@pytest.mark.parametrize(
    ("log", "tool"),
    [
        ("ERROR: ResolutionImpossible: for help visit", "pip"),
        ("error: No solution found when resolving dependencies", "uv"),
        ("PackagesNotFoundError: The following packages are not available from current channels:", "conda"),
        ("Error in library(keras) : there is no package called 'keras'", "r"),
        ("usage: a.py [-h]\na.py: error: unrecognized arguments: --gpu", "usage"),
        ("2020-01-01 10:00:00.123456: F a.cc:1] Check failed: d < dims()", "native"),
        (f"{raised('KeyError: 1')}Segmentation fault (core dumped)", "python"),
        (raised("KeyError: 1") + "step\n" * 50 + "Segmentation fault (core dumped)", "native"),
        (
            f"python setup.py egg_info did not run successfully.\n"
            f"{raised('KeyError: 1')}error: metadata-generation-failed",
            "python",
        ),
    ],
)
def test_the_tool_that_failed_is_told(log, tool):
    assert failure_of(f"{NO_CUDA}{log}").tool == tool


def test_the_last_error_has_its_causes_but_none_that_was_survived_or_ignored():
    failure = failure_of(
        f"{START}OSError: survived\n{START}KeyError: 1\n\n"
        "During handling of the above exception, another exception occurred:\n\n"
        f"{raised('ValueError: last')}"
        f"Exception ignored in: <function Session.__del__>\n{START}TypeError: clean-up\n"
    )
    assert [error.line for error in failure.chain] == ["ValueError: last", "KeyError: 1"]


@pytest.mark.parametrize(
    "log",
    [
        "WARNING:tensorflow:Entity f could not be transformed. Cause: AttributeError: module "
        "'tensorflow' has no attribute 'log'",
        f"{STAMP}load error: libhdfs.so: cannot open shared object file: No such file or directory",
        "     12 except ImportError:\n     13     raise ValueError: no",
        "Epoch 1/2 - loss: 0.1 - mean_absolute_error: 0.2 - MeanSquaredError",
    ],
)
def test_the_name_of_an_error_in_a_warning_or_in_code_is_no_failure(log):
    explanation = explain_log([log], judge_ending=False)
    assert (explanation.unexplained, first_finding(f"{log}\nloss: 1")) == (None, None)


def test_start_up_errors_rank_below_a_real_failure_unless_it_is_about_the_gpu():
    def ranked(error):
        return [(one.id, one.severity) for one in explain_log([NO_CUDA + raised(error)]).findings]

    assert ranked("ValueError: Shapes (1, 2) and (1, 3) are incompatible") == [
        ("not-environment", "error"),
        ("cuda-library-missing", "warning"),
    ]
    assert ranked("InvalidArgumentError: Cannot assign a device for operation a") == [
        ("cuda-library-missing", "error")
    ]
    assert explain_log([f"{NO_CUDA}RuntimeError: odd"]).unexplained == "RuntimeError: odd"


@pytest.mark.parametrize(
    "log",
    [
        "module 'tensorflow' has no attribute 'placeholder'",
        "AttributeEr\nror: module 'tensor\nflow' has no attri\nbute 'placeholder'",
        "**AttributeError: module \u2018tensorflow\u2019 has no attribute \u2018placeholder\u2019**",
        "AttributeError: module 'tensorflow' has no attribute 'placeholder",
        "----> 3 x = tf.placeholder(tf.float32)\n"
        "AttributeError: 'module' object has no attribute 'placeholder'",
        START + frame("train.py", "x = tf.placeholder(tf.float32)"),
    ],
)
def test_a_cut_off_paste_or_a_single_line_gets_an_answer(log):
    finding = first_finding(log)
    assert (finding.id, "`tf.placeholder` is in TensorFlow 1.13 to 1.15" in finding.summary) == (
        "tensorflow-1-code",
        True,
    )
    assert ("not enough to be sure" in finding.summary) == log.startswith(START)


@pytest.mark.parametrize("before_edge", [10, 150, 6000])
def test_a_long_traceback_across_two_segments_is_read_whole(before_edge):
    long_traceback = raised(
        ERROR, "main()", frame(FILE, CODE), *[frame("/usr/lib/python3.8/abc.py", "f()")] * 120
    )
    log = "x\n" * ((SEGMENT_SIZE - before_edge) // 2) + long_traceback + "done\n" * 60_000
    assert len(failure_of(log).frames) == 122


def test_no_text_of_tfenv_is_taken_for_a_failure():
    for text in itertools.chain(recipe_texts(), code_texts()):
        # Patterns, and the texts of findings, are about failures by design.
        # The reasons in wiring.toml are never printed.
        is_pattern = (
            "wiring.toml" in text.place
            or "|" in text.words
            or "diagnose" in text.place
            or "signatures" in text.place
        )
        if "fail" in text.words and not is_pattern:
            wrapped = textwrap.fill(f"- {text.words}", 60, initial_indent="  ", subsequent_indent="    ")
            assert first_finding(f"TensorFlow 2.8.4, Python 3.10, CPU\n{wrapped}") is None, text


@pytest.mark.parametrize("series", [str(release.series) for release in load_matrix().releases])
def test_a_plan_is_not_taken_for_a_failure(cli, series):
    shown = cli(
        "plan", "--tf", series, "--device", "cpu", "--with", "keras-cv==0.9.0", "--with", "transformers"
    )
    explanation = explain_log([shown.stdout + shown.stderr])
    assert "TensorFlow" in shown.stdout + shown.stderr
    assert ([one.id for one in explanation.findings if one.severity != "info"], explanation.unexplained) == (
        [],
        None,
    )


def test_a_refusal_by_tfenv_is_known_as_its_own(cli, tmp_path):
    refusal = cli("plan", "--tf", "2.10", "--with", "keras-hub").stderr
    assert "ImportError" in refusal
    (tmp_path / "a.log").write_text(refusal)
    assert cli("explain", tmp_path / "a.log").stdout.startswith("info: This is a message from tfenv itself")


def test_a_printed_finding_is_repeated_and_its_evidence_is_not_explained_again():
    printed = "error: You have Keras\n  3. [keras-mismatch]\n  seen: _ARRAY_API not found\n  fix:  Run it.\n"
    (finding,) = explain_log([printed]).findings
    assert (finding.id, finding.evidence) == ("keras-mismatch", "You have Keras 3.")
    assert "keras-mismatch" not in [one.id for one in explain_log([printed + raised("KeyError: 1")]).findings]


def test_a_program_that_ended_well_has_survived_its_errors():
    explanation = explain_log([raised("FileNotFoundError: a.csv") + "Process finished with exit code 0\n"])
    assert (explanation.findings, explanation.unexplained) == ((), None)

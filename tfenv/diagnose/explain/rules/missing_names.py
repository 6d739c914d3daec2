"""This module explains a missing module, attribute or keyword of a library that has a table of names."""

from collections.abc import Iterator
from dataclasses import replace

from tfenv.diagnose.explain.rules.add_ons import blame_add_on, find_complaining_add_on, is_tied_add_on
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_keywords import list_failed_keywords
from tfenv.diagnose.explain.rules.failed_names import FailedName, list_failed_names, list_names_in_code
from tfenv.diagnose.explain.rules.name_fixes import blame_keras
from tfenv.diagnose.explain.rules.name_gaps import Gap, find_gap, report_gap
from tfenv.diagnose.explain.rules.unmeasured_names import explain_unmeasured_name
from tfenv.diagnose.explain.rules.versions import PAIRED_LIBRARIES, Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.matrix.names import library_of, load_name_table


def explain_missing_name(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if the error is about a name that the installed release lacks."""
    candidates = [*list_failed_names(error), *list_failed_keywords(error), *_list_removed_names_at_cut(error)]
    failed_names = [failed for failed in candidates if failed.library and failed.parent]
    if error.says(r"from 'tensorflow' \(unknown location\)"):  # only an empty folder is left of it
        return Cause(
            "tensorflow-missing/incomplete", {"name": failed_names[0].quoted if failed_names else ""}
        )
    for failed in failed_names:
        gap = find_gap(failed, setup)
        if gap:
            cause = _blame_caller(error, failed, setup, gap) or report_gap(gap, setup)
            return replace(cause, values={**cause.values, "doubt": _describe_doubt(error, failed)})
    if error.is_cut_off:
        return None
    # An error's own spelling of a module may be unknown, while the line of code has a name that is known.
    known = [one for one in failed_names if load_name_table(one.library).releases_with(one.name)]
    for failed in dict.fromkeys(known + failed_names):
        unmeasured = _blame_caller(error, failed, setup, None) or explain_unmeasured_name(
            failed, error, setup
        )
        if unmeasured:
            return unmeasured
    return None


def _list_removed_names_at_cut(error: Failure) -> Iterator[FailedName]:
    """Yield the names that the newest release lacks, in the last line of a traceback that has no error."""
    frame = error.innermost_frame
    if not error.is_cut_off or frame is None or frame.top_module in PAIRED_LIBRARIES:
        return
    for name in list_names_in_code(frame.source):
        library = library_of(name)
        table = load_name_table(library) if library else None
        support = table.look_up(name) if table else None
        if table and support and table.releases[-1] not in support.releases:
            yield FailedName(support.name, frame=frame)


def _blame_caller(error: Failure, failed: FailedName, setup: Setup, gap: Gap | None) -> Cause | None:
    """Blame the package that uses the name, if its version should have followed TensorFlow's."""
    if failed.is_in_model or failed.library not in PAIRED_LIBRARIES:
        return None
    caller = (
        setup.owner_of(failed.frame.module)
        if failed.frame and failed.frame.file
        else find_complaining_add_on(setup.log)
    )
    if is_tied_add_on(caller):
        possible = gap.possible_tensorflows if gap else []
        return blame_add_on(caller, setup, possible or setup.tensorflows)
    if caller not in PAIRED_LIBRARIES or failed.is_method:
        return None

    is_own_name = caller == failed.library or (caller == "keras" and failed.is_of_keras)
    if not error.is_inside_import and (is_own_name or failed.keyword):
        return None  # a library that is running only passes on what its user asked for
    if is_own_name and caller == "tensorflow":
        return Cause("tensorflow-missing/incomplete", {"name": failed.quoted})
    return blame_keras(failed, setup)


def _describe_doubt(error: Failure, failed: FailedName) -> str:
    if error.is_cut_off:
        return " The log is not enough to be sure, because the error itself is missing."
    if failed.is_guess:
        return " The log is not enough to be sure, because it does not show what was called."
    return ""

"""This module words the errors of an import: a project with no TensorFlow, and one that has no plan."""

import re
from pathlib import Path

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.display import shorten
from tfenv.importer.evidence.code_fit import CodeFit
from tfenv.importer.evidence.messages import list_lacking_names
from tfenv.importer.evidence.model import Evidence
from tfenv.importer.evidence.saved_models import is_saved_model
from tfenv.importer.stated_versions import StatedVersions, names_tensorflow
from tfenv.matrix.model import Matrix
from tfenv.request import Request
from tfenv.util.process import quote_command

_MAX_LINES_SHOWN = 5
_OFFERED_SERIES = re.compile(r"`--tf (?P<series>\d+\.\d+)")


def check_uses_tensorflow(
    evidence: Evidence, stated: StatedVersions, fit: CodeFit, flags: Request, source: Path
) -> None:
    """Raise BadRequest if the project holds nothing to read, or shows no sign of TensorFlow."""
    files = [file for file in (evidence.main_file, *evidence.other_files) if file]
    passed_over = [f"tfenv cannot read {file.path}: {file.reason}" for file in evidence.passed_over]
    if is_saved_model(source.name) and source.is_file() and not evidence.saved_models:
        raise BadRequest(
            f"tfenv found no version of TensorFlow or Keras in {source}",
            hint="Give `--from` the project's folder instead.",
        )
    if not (files or evidence.code.file_count or evidence.saved_models):
        raise BadRequest(
            f"{source} has no code, and no file that lists a project's packages",
            context="\n".join(map(shorten, passed_over[:_MAX_LINES_SHOWN])),
            hint="If the file has an unusual name, give `--from` the path of the file.",
        )
    lines = [line for file in files for line in file.dependencies]
    names_it = any(names_tensorflow(line) or line.name == "keras" for line in lines)
    if flags.tensorflow or stated.tensorflow or names_it or fit.file_count or evidence.saved_models:
        return
    unreadable_lines = [
        f"tfenv cannot read this line: {shorten(line.original_text)}"
        for line in lines
        if not line.name and "tensorflow" in line.original_text.lower()
    ]
    raise BadRequest(
        f"{source} does not say which TensorFlow the project needs",
        context="\n".join([*unreadable_lines, *map(shorten, passed_over)][:_MAX_LINES_SHOWN]),
        hint="Name the version, as in `--tf 2.10` or `--tf latest`.",
    )


def reword_refusal(
    refusal: BadRequest, fit: CodeFit, matrix: Matrix, *, given_path: Path, source: Path
) -> BadRequest:
    """Add `--from` to the flags that the planner suggests, and say what the suggested release lacks."""
    from_flag = f"--from {quote_command([given_path])}"
    hint = refusal.hint.replace("`--tf ", f"`{from_flag} --tf ")
    hint = hint.replace("`--device ", f"`{from_flag} --device ")
    if hint != refusal.hint and "--tf " in hint:
        hint += " With another release, tfenv lists the package versions that it has to change."

    context = [refusal.context, f"The project is read from {source}."]
    offer = _OFFERED_SERIES.search(refusal.hint)
    lacking = list_lacking_names(fit, Version(offer["series"]), matrix) if offer else []
    if offer and lacking:
        context.append(f"For TensorFlow {offer['series']}, you would have to change the code:")
        context += lacking[:_MAX_LINES_SHOWN]
    if offer and len(lacking) > _MAX_LINES_SHOWN:
        context.append(f"`tfenv plan {from_flag} --tf {offer['series']}` lists all {len(lacking)} names.")
    return BadRequest(str(refusal), context="\n".join(context).strip(), hint=hint)

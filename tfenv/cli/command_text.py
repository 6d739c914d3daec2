"""This module puts into words what became of the command in `tfenv verify -- COMMAND`."""

import textwrap

from tfenv.cli.finding_text import describe_findings
from tfenv.diagnose.command.result import CommandResult


def describe_command_result(result: CommandResult) -> str:
    """Return the cause of a failure, or else its last error, and then a line on how the command ended."""
    paragraphs = []
    if result.findings:
        paragraphs.append(describe_findings(result.findings))
    if result.unexplained:
        paragraphs.append(
            f"tfenv does not know the cause of this error:\n{textwrap.indent(result.unexplained, '  ')}\n"
            "hint: tfenv's own model trains here, so check your code, its data and its packages."
        )
    paragraphs.append(f"{result.status}: {result.describe()}")
    return "\n" + "\n\n".join(paragraphs)

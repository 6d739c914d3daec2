"""This module writes the part of a Markdown report that is about the user's command."""

from tfenv.diagnose.command.result import CommandResult
from tfenv.diagnose.verify.markdown import code_block, finding_blocks
from tfenv.util.process import quote_command

_OUTPUT_LINES = 60


def render_command(result: CommandResult) -> str:
    """Return the section, which goes at the end of the report."""
    blocks = [
        f"# Your command: {result.status}",
        code_block([quote_command(result.words)]),
        result.describe(),
    ]
    for finding in result.findings:
        blocks += finding_blocks(finding)
    if result.unexplained:
        blocks += [
            "tfenv does not know the cause of this error:",
            code_block(result.unexplained.splitlines()),
        ]
    lines = result.output.strip().splitlines()
    if lines:
        blocks += ["## The end of its output", code_block(lines[-_OUTPUT_LINES:])]
    return "\n" + "\n\n".join(blocks) + "\n"

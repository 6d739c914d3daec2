"""This package is `tfenv explain`: it names the cause of the failure in a log.

Enter at `explain_log`, or at `explain_text` for the output of a process that you watched.

- `decoding` reads a log file's bytes as text.
- `segments` cuts the text into overlapping pieces, which `cleanup` rids of colour codes and prefixes.
- `log_scan` searches those for the catalogue's clues, with the patterns that `phrases` makes.
- `explanation` decides which findings the clues add up to, and ranks them.
- `placeholders` works out the versions and commands that the findings' texts name.
"""

from tfenv.diagnose.explain.explanation import Explanation, explain_log, explain_text

__all__ = ["Explanation", "explain_log", "explain_text"]

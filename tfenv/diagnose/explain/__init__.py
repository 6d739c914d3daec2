"""This package is `tfenv explain`: it names the cause of the failure in a log.

Enter at `explain_log`, or at `explain_text` for the output of a process that you watched. `analyze_log` does
the same with a known environment.

- `decoding` reads a log file's bytes as text.
- `segments` cuts the text into overlapping pieces, which `cleanup` rids of colour codes and prefixes.
- `masking` hides passwords.
- `own_output` knows what tfenv itself has printed.
- `log_scan` searches those for the catalogue's clues, with the patterns that `phrases` makes.
- `structure` finds the final failure, and `rules` reasons about it.
- `sightings` decides which clues count. `choice` adds the rules' cause, and `ranking` puts them in order.
- `placeholders` works out the versions and commands that the findings' texts name.
- `explanation` runs these steps.
"""

from tfenv.diagnose.explain.explanation import Analysis, Explanation, analyze_log, explain_log, explain_text
from tfenv.diagnose.explain.rules.versions import KnownEnvironment

__all__ = ["Analysis", "Explanation", "KnownEnvironment", "analyze_log", "explain_log", "explain_text"]

"""This module makes `python -m tfenv` work like the `tfenv` command."""

import os
import sys

# `python -m` puts the working folder first, where a user's `random.py` would break tfenv itself.
if sys.path[0] == os.getcwd():  # noqa: PTH109 - pathlib imports modules that could be hidden
    del sys.path[0]

from tfenv.cli import main

main()

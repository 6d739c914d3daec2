"""This program starts the user's command on a cluster's node, in the user's folder and environment.

`diagnose/command/run.py` sends it on a command line. It runs on Python 3.6 and later, with the standard
library alone.
"""

import binascii
import json
import os
import signal
import subprocess
import sys
import zlib

_NOT_FOUND = 127  # a shell's code for a command that is not found


def main() -> None:
    """Become the command. `host/packing.py` puts the settings in the second argument."""
    settings = json.loads(zlib.decompress(binascii.a2b_base64(sys.argv[2])).decode())
    argv = settings["argv"]
    os.environ.update(settings["variables"])
    try:
        os.chdir(settings["folder"])
        if sys.platform == "win32":
            sys.exit(subprocess.call(argv))  # Windows cannot replace a process
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would too
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.stderr.write("error: Cannot start {} on this node: {}\n".format(argv[0], error))
        sys.exit(_NOT_FOUND)


if __name__ == "__main__":
    main()

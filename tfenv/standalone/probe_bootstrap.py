"""This program starts the probe from the text of its modules, in a Python that cannot see tfenv's files.

It runs on Python 3.6 and later, with the standard library alone. Its command line comes from
`probe_arguments` in tfenv/probe/program.py. A Jupyter kernel calls `import_probe` instead.
"""

import binascii
import json
import sys
import zlib
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import Any, Dict, Optional

PACKAGE = "_tfenv_probe"


class TextImporter:
    """This class imports the probe's modules from their text. It is both a finder and a loader."""

    def __init__(self, sources: Dict[str, str]) -> None:
        self.sources = {PACKAGE + "." + name: text for name, text in sources.items()}
        self.sources[PACKAGE] = ""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        """Claim the probe's own modules, and leave every other to Python."""
        if name not in self.sources:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == PACKAGE)

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make the usual empty module."""

    def exec_module(self, module: Any) -> None:
        """Run a module's code."""
        # The angle brackets tell a reader of a traceback that this is not a file.
        code = compile(self.sources[module.__name__], "<{}>".format(module.__name__), "exec")
        exec(code, vars(module))

    def get_source(self, name: str) -> str:
        """Return a module's text, as `busy_cards.py` needs to start a process from it."""
        return self.sources[name]


def import_probe(sources: Dict[str, str]) -> Any:
    """Return the probe's `main` module."""
    sys.meta_path.append(TextImporter(sources))
    return import_module(PACKAGE + ".main")


def unpack(argument: str) -> Any:
    """Return the JSON value that an argument carries, compressed and in base64."""
    return json.loads(zlib.decompress(binascii.a2b_base64(argument)).decode())


if __name__ == "__main__":
    settings, sources = map(unpack, sys.argv[2:])  # the first argument is this program's own text
    # The `-c` code of tfenv's `program_arguments` saved these before it imported anything.
    startup_path, startup_modules = globals()["STARTUP"]
    import_probe(sources).main(settings, startup_path, startup_modules)

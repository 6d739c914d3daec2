"""This module defines the failure in a log, and the frames of its traceback."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

from tfenv.diagnose.explain.phrases import compile_signature, phrase_to_pattern
from tfenv.diagnose.explain.segments import MAX_EVIDENCE_LENGTH

# `other` is an error line of no known form. `fragment` is a short paste that has no error line at all.
Tool = Literal["python", "pip", "uv", "conda", "r", "usage", "shell", "native", "tfenv", "other", "fragment"]
SOLVERS: tuple[Tool, ...] = ("pip", "uv", "conda")

_IN_PACKAGE_FOLDER = re.compile(r".*(?:site|dist)-packages/(?:[^/]+\.egg/)?(?P<path>.+)")
# Colab, PyInstaller and Bazel keep TensorFlow in folders of other names.
_IN_TENSORFLOW = re.compile(r"(?:.*/)?(?P<path>tensorflow(?:_core)?/(?:python|core|_api|compat)/.+)")
_PART_OF_PYTHON = re.compile(
    r"^<frozen|/lib/python\d[\d.]*/|(?:/python[-\d.]*|conda\d*|/envs/[^/]+)/lib/", re.IGNORECASE
)
_LOADING = re.compile(r"\b(?:load_model|from_config|model_from_json|deserialize_keras_object)\(")
# Markdown turns `__init__.py` into `init.py`, and on Windows it swallows the backslash too.
_FILE_ENDING = re.compile(r"(?:/(?:__)?init(?:__)?|_init_)?\.py[cx]?$")


@dataclass(frozen=True)
class Frame:
    """One call in a traceback."""

    file: str  # with `/` between the folders, on any system; "" if the log shows only the code
    function: str
    source: str  # the line of code, or "" if the log does not show it

    @cached_property
    def module(self) -> str:
        """The dotted name of an installed module, such as `keras.engine.training`, or else ""."""
        match = _IN_PACKAGE_FOLDER.match(self.file) or _IN_TENSORFLOW.match(self.file)
        if match is None:
            return ""
        module = _FILE_ENDING.sub("", match["path"]).replace("/", ".")
        return re.sub(r"^tensorflow_core\b", "tensorflow", module)

    @property
    def top_module(self) -> str:
        """The first part of `module`, such as `keras`."""
        return self.module.partition(".")[0]

    @property
    def is_users_code(self) -> bool:
        """Whether the file belongs neither to an installed package nor to Python itself."""
        is_compiled = self.file.endswith((".pyx", ".pxi"))
        return bool(self.file) and not (self.module or is_compiled or _PART_OF_PYTHON.search(self.file))

    @property
    def is_import_statement(self) -> bool:
        """Whether the line of code imports something."""
        return self.source.startswith(("import ", "from "))

    @property
    def is_module_body(self) -> bool:
        """Whether this frame runs the body of an installed module. Markdown hides the word `<module>`."""
        return bool(self.module) and self.function in ("<module>", "")


@dataclass(frozen=True)
class Failure:
    """An error that a program or a tool reported. Its texts have `'` for every kind of quote."""

    tool: Tool
    line: str  # the line to show as evidence, as the log spells it
    message: str  # that line and those that continue it, without any frames
    kind: str = ""  # the class of a Python error, without its module
    frames: tuple[Frame, ...] = ()  # the innermost is last
    earlier: tuple["Failure", ...] = ()  # the errors that led to this one, the latest first
    text: str = ""  # the whole stretch of the log, with the frames and the earlier errors

    @property
    def chain(self) -> tuple["Failure", ...]:
        """This error, and then each one that led to it."""
        return (self, *self.earlier)

    @property
    def is_reported(self) -> bool:
        """Whether the log shows that something has failed. A fragment may be any text."""
        return self.tool != "fragment"

    @property
    def is_cut_off(self) -> bool:
        """Whether the paste ends inside a traceback, before its error."""
        return self.tool == "python" and not self.message

    @property
    def is_inside_import(self) -> bool:
        """Whether an installed package failed as it was imported. The user's data plays no part in that."""
        frames = [frame for frame in self.frames if frame.module or frame.is_users_code]
        if frames and frames[0].is_module_body and frames[0].is_import_statement:
            return True  # the paste starts in the middle of the import
        return any(outer.is_import_statement and inner.is_module_body for outer, inner in pairwise(frames))

    @property
    def is_loading_model(self) -> bool:
        """Whether Keras was building a model from a saved description of it."""
        # Keras hides its own frames from a traceback, so the line that called it counts too.
        return any(_LOADING.search(f"{frame.function}( {frame.source}") for frame in self.frames)

    @property
    def innermost_frame(self) -> Frame | None:
        """The last frame that is neither a part of Python, nor a hook that only passes a look-up on."""
        for frame in reversed(self.frames):
            is_hook = frame.function.strip("_") in ("getattr", "load", "error_handler") and frame.module
            if (frame.module or frame.is_users_code or not frame.file) and not is_hook:
                return frame
        return None

    def quote(self, shows_cause: Callable[["Failure"], object]) -> str:
        """Return the one line of the message that shows a cause by itself, or else the usual `line`."""
        lines = self.message.splitlines()
        for number, line in enumerate(lines if len(lines) > 1 else ()):
            if shows_cause(replace(self, message=line)):
                is_usual_line = number == 0 and self.tool == "python"
                return self.line if is_usual_line else line.strip()[:MAX_EVIDENCE_LENGTH]
        return self.line

    def says(self, *phrases: str) -> bool:
        """Tell whether the message has one of these phrases."""
        return self.find(*phrases) is not None

    def find(self, *phrases: str) -> dict[str, str] | None:
        """Search the message as a signature would, and return the named groups of the first phrase found."""
        for phrase in phrases:
            match = compile_signature(phrase_to_pattern(phrase)).search(self._compact.lower())
            if match:
                return {name: self._compact[slice(*match.span(name))] for name in match.groupdict()}
        return None

    @cached_property
    def _compact(self) -> str:
        return "".join(self.message.split())

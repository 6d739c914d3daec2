"""This module holds what the stages of one process share, and the ways in which a stage ends."""

from typing import Any, Callable, Dict, List

JsonObject = Dict[str, Any]
SendEvent = Callable[[JsonObject], None]


class StageFailed(Exception):
    """A check did not hold. The message explains it, so no traceback is shown."""


class StageSkipped(Exception):
    """A stage cannot run here, or is not needed. The message says why."""


class Probe:
    """The runner's settings, and what the earlier stages have left for the later ones."""

    def __init__(self, settings: JsonObject, send: SendEvent) -> None:
        self.settings = settings  # see `probe_settings` in tfenv/probe/program.py
        self.send = send
        self.has_tensorflow = False  # whether `import tensorflow` has worked
        self.keras_choice: JsonObject = {}  # what the user's settings ask of Keras
        self.card_check: Any = None  # the process that looks for busy cards
        self.graph_mode = False  # as in TensorFlow 1: operations run in a session
        self.devices: List[str] = []  # those under test, such as "GPU:0"
        self.trained_model: Any = None

    def report(self, **facts: Any) -> None:
        """Send facts about the current stage at once, so that a crash does not lose them."""
        self.send({"facts": facts})

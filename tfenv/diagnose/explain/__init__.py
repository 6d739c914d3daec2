"""`tfenv explain`: from a log to its findings."""

from tfenv.diagnose.explain.explanation import Explanation, explain_log, explain_text

__all__ = ["Explanation", "explain_log", "explain_text"]

from tfenv.diagnose.explain.decoding import decode_log as decoded  # FORWARD

__all__ = ["decoded"]  # FORWARD

from tfenv.export.model import DEFAULT_BASE_IMAGE as BASE_IMAGE  # FORWARD

__all__ = ["BASE_IMAGE"]  # FORWARD

from tfenv.export.layout import SIGNATURE as SIGNATURE  # FORWARD

__all__ = ["SIGNATURE"]  # FORWARD

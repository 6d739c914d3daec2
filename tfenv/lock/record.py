from tfenv.lock.model import sort_packages as in_order  # FORWARD

__all__ = ["in_order"]  # FORWARD

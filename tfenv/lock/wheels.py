from tfenv.lock.solving.earlier_pins import EarlierPins as Earlier  # FORWARD
from tfenv.lock.solving.python_packages import resolve_python_packages as resolve_wheels  # FORWARD

__all__ = ["Earlier", "resolve_wheels"]  # FORWARD

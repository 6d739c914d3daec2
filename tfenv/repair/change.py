from tfenv.repair.apply import apply_fix as apply_change  # FORWARD
from tfenv.repair.model import Fix as Change  # FORWARD
from tfenv.repair.resolve import resolve_fix as resolve_change  # FORWARD

__all__ = ["Change", "apply_change", "resolve_change"]  # FORWARD

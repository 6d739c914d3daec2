from tfenv.plan.inputs.machine import resolve_machine as machine_for  # FORWARD
from tfenv.platforms import WSL as WSL  # FORWARD

__all__ = ["WSL", "machine_for"]  # FORWARD

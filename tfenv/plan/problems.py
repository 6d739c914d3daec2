from tfenv.plan.hardware.model import HardwareProblem as Problem  # FORWARD
from tfenv.plan.hardware.model import describe_card as describe_card  # FORWARD

__all__ = ["Problem", "describe_card"]  # FORWARD

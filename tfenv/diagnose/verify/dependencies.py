from tfenv.diagnose.dependencies import dependency_closure as closure  # FORWARD
from tfenv.diagnose.dependencies import find_dependents as dependents  # FORWARD
from tfenv.diagnose.dependencies import find_overlapping_tensorflows as rival_tensorflows  # FORWARD

__all__ = ["closure", "dependents", "rival_tensorflows"]  # FORWARD

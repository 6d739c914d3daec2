from tfenv.repair.goals import find_repair_goals as work_out_needs  # FORWARD
from tfenv.repair.model import NoSmallFix as NoSmallChange  # FORWARD
from tfenv.repair.smallest_fix import OUTSIDE_THE_ENVIRONMENT as OUTSIDE_THE_ENVIRONMENT  # FORWARD

__all__ = ["OUTSIDE_THE_ENVIRONMENT", "NoSmallChange", "work_out_needs"]  # FORWARD

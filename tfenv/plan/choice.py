from tfenv.plan.candidate import Candidate as Choice  # FORWARD
from tfenv.plan.selection.search import try_select_candidate as try_request  # FORWARD

__all__ = ["Choice", "try_request"]  # FORWARD

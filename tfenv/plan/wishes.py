from tfenv.plan.inputs.checked_request import check_request as read_wishes  # FORWARD
from tfenv.plan.rejection import Rejection as Obstacle  # FORWARD

__all__ = ["Obstacle", "read_wishes"]  # FORWARD

from tfenv.store import check_vacant as check_vacant  # FORWARD
from tfenv.store import claim_folder as claimed  # FORWARD
from tfenv.store import delete_environment as delete  # FORWARD
from tfenv.store import lock_environment as held  # FORWARD
from tfenv.store import replace_environment as set_aside  # FORWARD
from tfenv.store import write_together as write_together  # FORWARD

__all__ = ["claimed", "delete", "held", "set_aside"]  # FORWARD

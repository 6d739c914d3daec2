from tfenv.diagnose.locate import active_interpreter as active_interpreter  # FORWARD
from tfenv.diagnose.locate import find_interpreter as find_interpreter  # FORWARD
from tfenv.diagnose.locate import has_tensorflow as has_tensorflow  # FORWARD
from tfenv.diagnose.locate import owning_environment as owning_environment  # FORWARD

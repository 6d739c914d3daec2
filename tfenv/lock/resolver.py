from tfenv.lock.solving.uv_errors import BuildFailed as BuildFailed  # FORWARD
from tfenv.lock.solving.uv_errors import NoSolution as NoSolution  # FORWARD

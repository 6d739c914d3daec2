from tfenv.diagnose.build_info import BuildInfo as Build  # FORWARD
from tfenv.diagnose.installation import Installation as Installation  # FORWARD
from tfenv.diagnose.installation import InterpreterStartError as CannotStart  # FORWARD
from tfenv.diagnose.installation import inspect_interpreter as inspect  # FORWARD
from tfenv.diagnose.installation import is_tensorflow as is_tensorflow  # FORWARD
from tfenv.install.installed_packages import Distribution as Distribution  # FORWARD

__all__ = ["Build", "CannotStart", "Distribution", "Installation", "inspect", "is_tensorflow"]  # FORWARD

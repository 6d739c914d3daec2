"""Forwards."""  # FORWARD

from tfenv.matrix.wheel_files import WheelFile as WheelFile  # FORWARD
from tfenv.matrix.wheel_files import group_wheel_files as rows_of  # FORWARD
from tfenv.matrix.wheel_files import parse_wheel_file as wheel_files  # FORWARD

__all__ = ["WheelFile", "rows_of", "wheel_files"]  # FORWARD

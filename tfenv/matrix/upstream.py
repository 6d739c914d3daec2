"""Forwards."""  # FORWARD

from tfenv.matrix.new_releases import matrix_for as matrix_for  # FORWARD
from tfenv.matrix.new_releases import stack_from_extra as stack_from_extra  # FORWARD

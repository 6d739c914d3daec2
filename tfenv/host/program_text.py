"""Forwards."""  # FORWARD

from tfenv.host.packing import shortened_text as shortened_text  # FORWARD

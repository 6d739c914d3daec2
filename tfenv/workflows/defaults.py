"""This module holds the defaults that `--help` shows. It imports nothing, so the help stays quick."""

# A stage of the probe that takes longer than this is reported as having hung.
STAGE_TIMEOUT_SECONDS = 300.0

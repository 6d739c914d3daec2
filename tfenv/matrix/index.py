"""Forwards."""  # FORWARD

from tfenv.matrix.package_index import PackageIndex as Index  # FORWARD

__all__ = ["Index"]  # FORWARD

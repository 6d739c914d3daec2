from tfenv.install.in_use import check_not_in_use as check_not_in_use  # FORWARD
from tfenv.install.windows_paths import check_windows_prefix as check_path_lengths  # FORWARD

__all__ = ["check_not_in_use", "check_path_lengths"]  # FORWARD

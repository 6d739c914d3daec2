from tfenv.lock.solving.one_cuda import resolve_with_one_cuda as resolve_with_one_cuda  # FORWARD

from tfenv.plan.packages.second_cuda import ONE_GENERATION as ONE_GENERATION  # FORWARD

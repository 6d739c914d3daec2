from tfenv.plan.advice.other_releases import fix_for_target as fix_for_target  # FORWARD

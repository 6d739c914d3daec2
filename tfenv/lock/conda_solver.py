from tfenv.lock.solving.conda import solve_conda as solve_conda  # FORWARD

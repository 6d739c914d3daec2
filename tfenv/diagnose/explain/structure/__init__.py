"""This package reads the structure of a log: which failure ended the program, and where it happened.

Enter at `find_failure`, in `final_failure`. It draws no conclusion about the cause.

- `model` defines a failure and the frames of its traceback.
- `python_errors` reads Python's errors, with the frames that `frames` finds.
- `tool_errors` reads those of pip, uv, conda, R, argparse and native code.
"""

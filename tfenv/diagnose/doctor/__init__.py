"""This package is `tfenv doctor`: it checks a machine without running TensorFlow.

Enter at `survey.run_doctor`.

- `survey` gathers everything that the command shows.
- `cards` checks which releases the cards and their driver can run.
- `disks` checks the free space.
- `search_path` finds stray copies of CUDA that any process could load.
- `editor_settings` checks that the project's editors use its environment. It reads their settings with
  `vs_code`, `pycharm` and `spyder`, each of which yields a `selection`.
"""

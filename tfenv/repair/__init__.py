"""This package repairs an environment that tfenv did not make, by changing as little of it as possible.

Enter at `smallest_fix.find_smallest_fix`, which turns the report of `verify` into a `Fix` to show the user,
and then `apply.apply_fix`. An environment that tfenv made is rebuilt from its lock instead, in `workflows`.

- `model`: the records that the steps pass to each other.
- `goals`: what the findings say must be installed, reinstalled, removed or wired.
- `resolve`: the exact package changes that meet those goals.
- `backup`: the copy of the old packages, which a failed fix puts back.
- `uv_pip`: runs `uv pip` on the environment.
- `replacement`: the `tfenv create` command to suggest when no small fix exists.
- `user_packages`: the packages that the user chose, which a new environment should keep.
"""

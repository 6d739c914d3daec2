"""This package chooses the exact packages for one platform. Enter it through `tfenv.lock.solve`.

`one_platform` directs the work on a `job`. It first gathers requirements: `folder_metadata`, `folder_build`
and `local_folders` give those of local packages, and `more_packages` adds them and the groups to the plan.

conda packages come from `conda_side` and `conda`, which runs rattler in `conda_child`. Python packages come
from four layers, each of which calls the next, perhaps several times:

1. `one_cuda` keeps the result to one CUDA generation.
2. `python_packages` prefers the versions of TensorFlow's day, and those of `earlier_pins`.
   With a preferred date, it leaves the user's packages to `by_date/`.
3. `prefer_wheels` steers around releases that would need a compiler.
4. `uv_resolver` runs uv, `uv_output` reads its answer, and `uv_errors` says why it failed.

`needed_indexes` says which indexes must not be skipped when they are down.

`uv_builds` stops uv at each source package. `source_metadata` then learns that package's dependencies, with
the planned Python from `build_python`.

`stand_ins` shows uv the packages that do not come from an index, and `conda_python` says what conda's Python
packages need of the wheels. `conflicts` and `conda_conflicts` explain a failure to the user, and
`newer_system` tells them whether the age of glibc or macOS is its cause.

After a success, `later_installs` lists the pins, `groups` marks who needs each package, `duplicates` removes
what both solvers chose, and `file_details` fills in hashes and sizes. `fallbacks` and `source_notice` tell
the user of versions that are much too old, and of packages that will be built. For the CPU, `small_wheel`
finds the wheel of TensorFlow that has no GPU code.
"""

"""This package chooses the exact packages for one platform. Enter it through `tfenv.lock.solve`.

conda packages come from `conda`, which runs rattler in `conda_child`. Python packages come from four layers,
each of which calls the next, perhaps several times:

1. `one_cuda` keeps the result to one CUDA generation.
2. `python_packages` prefers the versions of TensorFlow's day, and those of `earlier_pins`.
3. `prefer_wheels` steers around releases that would need a compiler.
4. `uv_resolver` runs uv once, and `uv_errors` says why it failed.

`conflicts` then explains a failure to the user. After a success, `duplicates` removes what both solvers
chose, and `file_details` fills in hashes and sizes.
"""

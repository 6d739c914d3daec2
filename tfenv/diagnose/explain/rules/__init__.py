"""This package reasons about a log's final failure, where no fixed pattern could name its cause.

Enter at `find_cause`, in `reasoning`. It tries the rules in turn, and each returns a `cause` or nothing.

- `versions` works out which versions are installed, and `advice` spells the commands that change them.
- `solvers` explains pip, uv and conda, from what `requirements` reads. `unavailable` explains a
  package that they could not find or build.
- `installed_packages` blames a package that TensorFlow does not accept, and `add_ons` a wrong add-on.
- `missing_names` looks up the name that `failed_names` or `failed_keywords` found. `name_gaps` reports the
  releases that have it, with `name_fixes` and `new_names`. `unmeasured_names` takes what the tables lack.
- `modules` explains a missing module or system library, and `other_packages` another version of a package.
- `python_versions` explains code for another Python.
- `users_code` says that the environment is not at fault.
"""

"""This package wires an environment: it writes the files that let its Python work with no activation.

Enter at `wire.wire`. The files go into site-packages.

- `cuda_hook.py` gives the files that make `import tensorflow` find the environment's own CUDA. The code
  that then runs is `standalone/wiring_hook.py`.
- `conda_hook.py` gives the files that make Python find the programs, modules and data of the conda packages
  that the user asked for. The code that then runs is `standalone/conda_hook.py`.
- `search_path.py` gives the files that put one of the environment's folders on PATH.
- `project_paths.py` writes the file that makes a project's own packages importable, for `create --from`.
- `add_on_variables.py` writes the file that sets the variables which the user's add-ons need.
- `libraries.py` lists the libraries of each CUDA and cuDNN, and `recipe.py` says what each release needs.
"""

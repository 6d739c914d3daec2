"""This package makes an environment usable from conda, Jupyter, editors and shells.

Each job has its own way in:

- `registration` tells conda and editors of a new environment, and of one that is removed.
- `requirements` lists the packages that `--jupyter` and `--spyder` add, with the help of `spyder`.
- `kernels` writes and removes an environment's Jupyter kernel.
- `instructions` tells the user where each editor lets them choose the environment.
- `shells` builds the command for `tfenv shell`, with the start-up files in `startup/`.

`conda_list`, `jupyter_paths` and `kernel_spec` know the files of conda and Jupyter, so neither tool has to
be installed. `recipe` loads `recipes/editors.toml`.
"""

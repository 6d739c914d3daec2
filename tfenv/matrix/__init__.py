"""This package reads the facts in `matrices/` and the choices in `recipes/`, and checks them.

Enter it at `load_matrix()`. It returns the `Matrix` that a plan is made from: TensorFlow's releases and
wheels, NVIDIA's cards and drivers, and the packages that tfenv chooses for each release.

The matrix:
    data_files      finds and parses each TOML file, tfenv's own or a team's
    rows            reads the keys of one row, and names the place of any fault
    records/        has one record for each kind of row
    kernels         describes the GPU code in a wheel, and which cards can run it
    loading         lays a team's rows over tfenv's own, and builds the matrix
    model           defines `Matrix`, with the questions that the other stages ask of it
    add_ons         judges an add-on's versions from what was measured
    card_names      finds the cards that a piece of text names
    versions        reads and compares versions and ranges

Tables that are loaded only when needed:
    distributions   lists the names that TensorFlow is published under
    cuda_packages   tells which Python packages are parts of CUDA
    frameworks      lists the builds of PyTorch and JAX
    import_names    tells which package provides a module
    names           tells which releases have a module, an attribute or a keyword argument
    names_graph     reads the files of that table, and follows a name through them
    packed_lines    unpacks only the lines of such a file that are needed
    name_changes    knows renamed names, and those of Python and of packages that have no table
    log_marks       knows words that only some releases print
    code_habits     knows how people usually write code, for what a log does not show

Releases that are newer than the matrix (only these modules use the network):
    new_releases    adds such a release to the matrix, from its wheel's metadata
    package_index   lists and opens the wheels on the user's index
    wheel_files     turns the names of wheel files into rows
    remote_file     reads parts of a file on a server
"""

from tfenv.matrix.loading import load_matrix
from tfenv.matrix.model import Matrix

__all__ = ["Matrix", "load_matrix"]

"""This package holds the programs that run outside tfenv's own Python: in environments, and on nodes.

They stay valid on Python 3.6, and import nothing from the rest of tfenv. This file never travels with them.

- `probe/` trains a small model and reports each stage. `probe_bootstrap.py` starts it from its text.
- `import_modules.py` imports the packages that the user asked for, and reports each failure.
- `wiring_hook.py` is copied into an environment, where it loads CUDA when TensorFlow is imported.
- `conda_hook.py` is copied into an environment, where it finds the conda packages that the user asked for.
- `kernel_client.py` runs one cell in a new Jupyter kernel.
- `read_host.py` describes a machine and its cards.
- `relay.py` starts the other programs on each node that a launcher gives, and labels their output.
- `start_command.py` starts the command of `verify -- COMMAND` on such a node.
"""

from pathlib import Path

FOLDER = Path(__file__).parent

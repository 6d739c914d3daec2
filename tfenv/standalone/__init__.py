"""The programs that run inside environments and on a cluster's nodes, outside tfenv's own Python.

They stay valid on Python 3.6, and import nothing from the rest of tfenv. This file never travels with them.
"""

from pathlib import Path

FOLDER = Path(__file__).parent

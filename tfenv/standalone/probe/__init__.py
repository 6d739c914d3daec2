"""The probe: the program that runs in an environment's own interpreter, and reports each stage as it ends.

Start at `main.py`, which lists the stages. These modules are sent as text, so that they also run on a
cluster's node. They are valid on Python 3.6, import each other by relative names, and need only the
standard library, TensorFlow and NumPy. They never ask for TensorFlow's version, only for features.
"""

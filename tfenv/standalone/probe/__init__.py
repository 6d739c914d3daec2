"""This package is the probe: it runs in an environment's own Python, and reports each stage as it ends.

Start at `main.py`, which lists the stages and the module of each. The other modules support them:

- `state.py` holds what the stages share, and the ways in which a stage ends.
- `paths.py` finds modules and folders, and `binaries.py` reads the headers of shared libraries.
- `library_search.py`, `loaded_libraries.py`, `library_versions.py` and `xla_tools.py` examine CUDA's files.
- `busy_cards.py` and `card_memory.py` keep the probe off the cards that other programs hold.
- `user_settings.py` sets aside the settings that would not suit the probe's model.
- `model.py` is the Keras model, `reference.py` is NumPy's answers, and `computing.py` compares the two.

The modules are sent as text, so that they also run on a cluster's node. They are valid on Python 3.6, import
each other by relative names, and need only the standard library, TensorFlow and NumPy. They test for
TensorFlow's features, and never for its version. Each fact that they report is a field of a record in
`tfenv/probe/facts.py`.
"""

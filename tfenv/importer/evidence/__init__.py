"""This package works out which TensorFlow a project was written for, from all that its folder shows.

1. `gather` collects the evidence: the files that name packages, the code, the headers of saved models
   (`saved_models`) and the date of the code (`history`).
2. `known_names` looks up the code's names. `code_fit` finds those that each series of TensorFlow lacks, and
   `name_limits` those that NumPy, SciPy, Pillow and Keras have removed.
3. `clues` turns the rest of the evidence into clues. Each allows some series, and says why.
4. `weigh` holds the one rule that turns all of it into a choice.
5. `messages` cites the names that decided, and warns of those that the choice lacks.

The records are in `model`, and `series` converts between ranges and sets of series.
"""

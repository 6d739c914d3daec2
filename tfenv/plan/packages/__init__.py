"""This package checks the user's own packages against one release of TensorFlow.

- `companions.match_packages` gives a package such as tensorflow-text the version made for that release.
- `add_ons` helps it with the packages whose working versions were measured, such as transformers.
- `second_cuda.find_second_cuda` finds a package that would put another CUDA beside TensorFlow's.

PyTorch and JAX need more than this, and have `tfenv.plan.frameworks` to themselves.
"""

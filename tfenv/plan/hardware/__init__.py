"""This package checks whether a build of TensorFlow can run on a machine.

Enter at `checks`. Each check returns `model.HardwareProblem` records, and the caller decides whether to
refuse or to warn.

- `cards` checks the wheel's kernels and the stack's libraries against each card.
- `driver` checks NVIDIA's driver against the stack, the wheel and the cards.
- `system` checks the processor, and the version of glibc or macOS.
"""

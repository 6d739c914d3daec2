"""This package finds out why TensorFlow does not work, and says how to fix it.

It has four products, each in a subpackage:

- `verify` runs the probe in an environment, and judges what it saw.
- `command` runs the user's own command after that, and explains its failure.
- `doctor` checks a machine, without TensorFlow.
- `explain` names the cause of the failure in a log. `verify` uses it on the probe's output.

They all report a `finding`, whose text comes from the `catalog`. They also share these modules:

- `exit_codes` says what an exit code means, and `wording` puts lists and versions into words.
- `packages` knows which package owns a module, which of its versions fit, and the command that installs one.
- `machine_checks` checks the driver and the system.

The other modules read an environment that any tool may have made, for `verify` and `tfenv.repair`:

- `locate` finds the interpreter that the user means, with the help of `named_environments`.
- `installation` reads what that interpreter has installed, and `build_info` how its TensorFlow was built.
- `tensorflow_needs` works out which CUDA, cuDNN and package versions that TensorFlow needs.
- `dependencies` compares the packages with those needs, and `cuda_files` looks for the libraries.
"""

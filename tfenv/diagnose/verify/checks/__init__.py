"""This package holds the checks of `verify`. Each `check_...` function turns the evidence into findings.

`tfenv.diagnose.verify.causes` calls them, and decides the order of their findings.

- `packages` checks that TensorFlow is installed once, and that pip has not overwritten conda's packages.
- `package_versions` finds the dependencies that are missing or out of range, and which of them is to blame.
- `shadows` finds modules that are imported from outside the environment.
- `gpu` checks the driver and the card, and that this build of TensorFlow can use them.
- `libraries` checks the CUDA files, and `cudnn` the version of cuDNN.
- `own_libraries` tells the environment's own CUDA files from copies elsewhere.
- `missing_dlls` names the DLL that Windows could not find, from the imports that `windows_dlls` reads.
- `xla_tools` checks ptxas and libdevice.
- `settings` reports where the user's script would get other settings than the probe did.
"""

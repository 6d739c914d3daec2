"""This package finds out what a machine has: its platform, its graphics cards and their driver.

Enter it at `detect.detect_host()`, which returns a `model.Host`.

Describing a machine:
    model            defines `Host` and its parts
    detect           reads this machine, with `standalone/read_host.py`
    nodes            reads a cluster's nodes in the same way, through a launcher such as srun
    nvidia_smi       parses the output of `nvidia-smi`, the fallback if NVIDIA's library is not found
    readings         turns those raw readings into a `Host`
    driver_problems  decides from the readings what is wrong with the driver, if anything
    combine          makes one `Host` out of several nodes
    visible          tells which cards CUDA_VISIBLE_DEVICES lets a program use

Running programs here or on the nodes, which the probe does too:
    packing          packs a program's text into a command line
    launch           runs jobs side by side, and follows their output
    events           defines what the jobs report, and reads it from the output of `standalone/relay.py`
"""

"""This package runs the probe in an environment's own Python, and gives types to what it reports.

The probe trains a small model, stage by stage. Its own code is in `standalone/probe/`.

Enter at `runner.run_probe`, or at `in_kernel.run_probe_in_kernel` for a Jupyter kernel. Both return a
`model.ProbeRun` for each machine, whose `facts` are the records of `facts.py`.

- `program.py` and `minify.py` turn the probe's code into arguments for a Python.
- `recorder.py` turns the output of one process into stages, and `supervisor.py` joins those of one machine.
- `limits.py` says how long a stage may take, and which failures are only warnings.
- `imports.py` runs a second program, which imports the user's packages.
- `kernel_lookup.py` finds a Jupyter kernel, and `kernel_cells.py` runs code in it.
"""

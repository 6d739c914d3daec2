"""This package turns a request into a plan: the TensorFlow, Python and CUDA to install, with the reasons.

Enter at `planner.make_plan`, which returns a `model.Plan`. Planning is pure: it reads only its arguments and
tfenv's own data, and never the machine, the network or the clock. It has three steps:

1. `inputs/` checks the request's text, and describes the machine to plan for.
2. `selection/` goes through the allowed releases, newest first, until one gives a `candidate.Candidate`
   that can run. It consults:
   - `packages/`, on whether the user's own packages suit that release;
   - `frameworks/`, on how PyTorch and JAX can share its CUDA;
   - `hardware/`, on whether it runs on the machine's cards, driver and system.
3. `assembly/` writes the candidate out as a plan, with its reasons and warnings.

If no release can run, step 2 raises a `rejection.Rejection`. `advice/` then looks for the nearest requests
that do work, and the user gets them as the error's hint.

Three modules build on these steps:

- `team` keeps the platforms of one lock on the same TensorFlow and Python.
- `replanning` plans again for a TensorFlow and a Python that are already chosen.
- `locked_target` checks an existing lock against the machine that is about to install it.
"""

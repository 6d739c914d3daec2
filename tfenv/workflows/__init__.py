"""Each module here does one of tfenv's jobs, by calling the stages of the pipeline in order.

    Request + Host + Matrix -> Plan -> Lock -> Environment -> Wiring -> Probe -> Report

Start with `create.py`, which runs the whole pipeline in one function. Most modules are named after their
command. The others are `check_lock` (`lock --check`), `clean` and `fetch` (the `cache` commands), `releases`
(`matrix`) and `update` (`repair --update`). The steps that several jobs share are in `steps/`.

Nothing here prints. A job reports through the `UserInterface` that its caller gives it, and returns a result.
The command line (`tfenv.cli`) and `tfenv.api` are the two callers.
"""

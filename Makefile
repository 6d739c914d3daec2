PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
READY := .venv/.installed-dev
EXTENDED = $(BIN)/pytest -m extended $(ARGS)

.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*/\1/p' Makefile)

run: $(INSTALLED)  ## Build TensorFlow 2.8 and prove it
	$(BIN)/tfenv create --tf 2.8

test: test-unit test-integration test-e2e  ## The next three, in turn

test-unit: $(READY)  ## The quick tests, with no network
	$(BIN)/pytest tests/unit --numprocesses auto $(ARGS)

test-integration: $(READY)  ## Offline tests with real solvers, child processes and the simulated GPU
	$(BIN)/pytest tests/integration --numprocesses auto $(ARGS)

test-e2e: $(READY)  ## Install real packages, and train with real TensorFlow
	$(BIN)/pytest tests/e2e $(ARGS)

lint: $(READY)  ## ruff on all code; the layers; mypy on the source, as Linux and as Windows
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 tfenv

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

gpu-check: $(INSTALLED)  ## On a machine with a GPU: train on it and write gpu-report.md. TF=2.8 picks a release
	$(BIN)/tfenv create $(if $(TF),--tf '$(TF)') --device gpu --name gpu-check --force --no-verify
	$(BIN)/tfenv verify gpu-check --report gpu-report.md

test-gpu: $(READY)  ## Every test on the simulated GPU: each wrong library call, busy cards and hangs
	$(BIN)/pytest -m '' tests/e2e/test_simulated_gpu.py tests/e2e/test_newest_release.py $(ARGS)

test-packaging: $(READY)  ## A wheel and a git URL, installed by pipx and by uv, run the main job
	$(EXTENDED) tests/e2e/test_packaging.py

test-peers: $(READY)  ## micromamba, conda-lock and pip install a real lock; uv installs a GPU lock, and `repair` wires it
	$(EXTENDED) tests/e2e/test_locks.py

test-earlier-locks: $(READY)  ## Locks and environments that the first tfenv made work, and can be updated. Needs git history
	$(EXTENDED) tests/e2e/test_earlier_locks.py tests/e2e/test_first_release.py

test-networks: $(READY)  ## Dead mirrors, logins, proxies and certificates, on local servers
	$(BIN)/pytest -m '' tests/integration/lock/test_company_networks.py tests/unit/workflows/test_private_index.py \
		tests/integration/lock/test_newer_system.py tests/integration/lock/test_small_wheel.py $(ARGS)

test-old-sources: $(READY)  ## gym 0.21 and other old source packages build, and pass `pip check`. Needs a C compiler
	$(EXTENDED) tests/e2e/test_old_sources.py

test-kills: $(READY)  ## Kill 300 runs at seeded random moments. REAL_TENSORFLOW=1 uses real TensorFlow in all, and not just 12
	$(BIN)/pytest -m '' tests/e2e/test_kills.py --numprocesses auto $(ARGS)

test-windows: $(READY)  ## Windows Python and Windows TensorFlow, under Wine
	$(BIN)/python scripts/wine_setup.py
	$(EXTENDED) tests/windows

test-slurm: $(READY)  ## `--via srun` on a one-node Slurm. Needs root, slurmctld, slurmd, slurm-client and munge
	$(EXTENDED) tests/e2e/test_clusters.py

test-old-projects: $(READY)  ## Create real old projects with `--from`
	$(EXTENDED) tests/e2e/test_old_projects.py

test-users-code: $(READY)  ## Create each made-up project with `--from`, and run its code
	$(EXTENDED) tests/e2e/test_users_code.py

test-containers: $(READY)  ## Run the exported container recipes. Needs root, debootstrap and apptainer
	$(EXTENDED) tests/e2e/test_containers.py tests/e2e/test_export.py tests/e2e/test_team_guide.py

test-faults: $(READY)  ## Inject every fault into a real environment, and fix it
	$(BIN)/pytest -m '' tests/e2e/test_faults.py tests/e2e/test_foreign_environments.py $(ARGS)

test-guides: $(READY)  ## Type the week of docs/getting-started.md into a shell
	$(EXTENDED) tests/e2e/test_getting_started.py

test-explain: $(READY)  ## Cause each kind of failure in real environments, explain it, and apply the printed fix
	$(BIN)/pytest -m '' tests/e2e/test_explain.py $(ARGS)

test-eras: $(READY)  ## A release of each era trains, saves and does a user's task
	$(BIN)/pytest -m '' tests/e2e/test_eras.py $(ARGS)

test-companions: $(READY)  ## Import each companion beside three releases
	$(EXTENDED) tests/e2e/test_companions.py

test-add-ons: $(READY)  ## Create environments with add-ons such as transformers, and make a call into each
	$(EXTENDED) tests/e2e/test_add_ons.py

test-pythons: $(READY)  ## Install into every Python from 3.6 on
	$(EXTENDED) tests/e2e/test_install.py

bench: $(READY)  ## Time tfenv beside pixi, micromamba and uv. ARGS=conda runs one part
	$(BIN)/python scripts/bench.py $(ARGS)

bench-scan: $(READY)  ## Time `plan --from` on 5,000 Python files. ARGS names the folders to draw them from
	$(BIN)/python scripts/bench_scan.py $(ARGS)

bench-explain: $(READY)  ## Time `explain` on logs of 100 MB. ARGS='--compare FOLDER' times another checkout too
	$(BIN)/python scripts/bench_explain.py $(ARGS)

audit: $(READY)  ## Check the matrices against upstream
	$(BIN)/python scripts/audit.py
	$(BIN)/python scripts/audit_frameworks.py

audit-import-names: $(READY)  ## Check matrices/import-names.toml. It asks the index about every package. ARGS='--offline FOLDER' does not
	$(BIN)/python scripts/audit_import_names.py $(ARGS)

audit-kernels: $(READY)  ## Check matrices/kernels.toml against the wheels. It downloads each. SERIES='2.8' picks some
	$(BIN)/python scripts/audit_kernels.py $(SERIES)

names: $(READY)  ## Add the releases that matrices/names/ lacks, from real installs. ARGS=--all measures every release again
	$(BIN)/python scripts/names.py $(ARGS)

sweep: $(READY)  ## Prove each series on the CPU and the simulated GPU, for docs/support.md. SERIES='2.8 2.15' picks some
	$(BIN)/python scripts/sweep.py --prune $(SERIES)

add-ons: $(READY)  ## Find the versions of add-ons that work, for matrices/add-ons.toml. ARGS='--again shap' repeats one
	$(BIN)/python scripts/add_ons.py $(ARGS)

findings: $(READY)  ## Rewrite docs/reference/findings.md from recipes/
	$(BIN)/python scripts/write_findings.py

help:  ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1: /p' Makefile

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(READY): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(INSTALLED)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "tfenv needs Python 3.10 or later: make PYTHON=python3.10")'
	$(PYTHON) -m venv .venv

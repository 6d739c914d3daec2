# These hooks use the tools in the checkout's .venv, which `make lint` creates.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        language: system
        entry: .venv/bin/ruff check --force-exclude
        types: [python]
      - id: ruff-format
        name: ruff format
        language: system
        entry: .venv/bin/ruff format --force-exclude
        types_or: [python, markdown]
      # The last two look at the whole project, because a change in one file can break another.
      - id: import-linter
        name: import-linter
        language: system
        entry: .venv/bin/lint-imports --no-logo
        files: (\.py|^pyproject\.toml)$
        pass_filenames: false
      - id: mypy
        name: mypy
        language: system
        entry: .venv/bin/mypy
        files: (\.py|^pyproject\.toml)$
        pass_filenames: false

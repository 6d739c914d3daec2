import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "teams.md"


@pytest.mark.extended
def test_the_ci_job_trains_and_then_fails_on_a_stale_lock(tfenv, tfenv_variables, tmp_path):
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.S)[1])
    steps = [step.get("run", "") for step in job["jobs"]["train"]["steps"]]
    script = "\n".join(step for step in steps if step.startswith("tfenv "))
    variables = {**tfenv_variables, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run_job():
        return subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
        )

    (tmp_path / "train.py").write_text("import tensorflow as tf; print('ran on', tf.__version__)")
    assert tfenv("init", "--tf", "2.8", "--device", "cpu", cwd=tmp_path).returncode == 0
    assert tfenv("lock", cwd=tmp_path).returncode == 0
    passed = run_job()
    assert passed.returncode == 0, passed.stderr
    assert "cpu-trained" in passed.stdout
    assert "ran on 2.8.4" in passed.stdout

    project = tmp_path / "tfenv.toml"
    project.write_text(project.read_text().replace("packages = [", 'packages = ["tqdm"'))
    stale = run_job()
    assert stale.returncode == 1
    assert "tqdm" in stale.stderr

import sys

import pytest


@pytest.mark.extended
@pytest.mark.skipif(sys.platform == "win32", reason="pytest runs them directly here")
def test_the_unit_tests_pass_on_windows_python(windows):
    done = windows.run(
        windows.python, "-m", "pytest", "tests/unit", "-q", "-n", "2", "-p", "no:cacheprovider"
    )
    print(done.stdout[-20000:])
    assert done.returncode == 0

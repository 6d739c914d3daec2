import sys

import pytest


@pytest.mark.extended
@pytest.mark.skipif(sys.platform == "win32", reason="pytest runs them directly here")
def test_the_offline_tests_pass_on_windows_python(windows):
    suites = ("tests/unit", "tests/integration")
    done = windows.run(windows.python, "-m", "pytest", *suites, "-q", "-n", "2", "-p", "no:cacheprovider")
    print(done.stdout[-20000:])
    assert done.returncode == 0

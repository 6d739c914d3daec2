"""Logs that are written out by hand, in the forms that Python prints."""

from tfenv.diagnose.explain import analyze_log

START = "Traceback (most recent call last):\n"
SITE = "/venv/lib/python3.8/site-packages"


def frame(file, source, function="<module>"):
    return f'  File "{file}", line 7, in {function}\n    {source}\n'


def raised(error, source="main()", *inner_frames):
    """Return the traceback of a line in the user's script."""
    return f"{START}{frame('train.py', source)}{''.join(inner_frames)}{error}\n"


def first_finding(log, known=None):
    """Return the first finding that is more than a note, or None."""
    findings = analyze_log([log], known=known).explanation.findings
    return next((finding for finding in findings if finding.severity != "info"), None)

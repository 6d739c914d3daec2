"""This module says what an exit code means, however a shell, an editor or Python spells it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class KnownExit:
    """A signal or a Windows status code that can end a process."""

    name: str
    meaning: str


@dataclass(frozen=True)
class ExitMention:
    """An exit code that a text reports, and the span of the words that report it."""

    code: int
    start: int
    end: int


# The numbers are Linux's, not this system's: a log may come from any machine.
_SIGNALS = {
    1: KnownExit("SIGHUP", "its terminal or connection closed"),
    2: KnownExit("SIGINT", "it was stopped, usually with Ctrl+C"),
    3: KnownExit("SIGQUIT", "it was told to quit"),
    4: KnownExit("SIGILL", "it needs a feature that this processor does not have"),
    5: KnownExit("SIGTRAP", "a library stopped at a failed check"),
    6: KnownExit("SIGABRT", "a library stopped the program"),
    7: KnownExit("SIGBUS", "it read past the end of a file, such as an incomplete library"),
    8: KnownExit("SIGFPE", "a library divided by zero"),
    9: KnownExit("SIGKILL", "it was stopped from outside, usually for using too much memory"),
    11: KnownExit("SIGSEGV", "a library used memory that it must not use"),
    13: KnownExit("SIGPIPE", "the program that read its output has closed"),
    15: KnownExit("SIGTERM", "it was told to stop, for example at a cluster job's time limit"),
}
_WINDOWS_STATUSES = {
    0x40000015: KnownExit("STATUS_FATAL_APP_EXIT", "a library stopped the program"),
    0x80000003: KnownExit("STATUS_BREAKPOINT", "a library stopped at a failed check"),
    0xC0000005: KnownExit("STATUS_ACCESS_VIOLATION", "a library used memory that it must not use"),
    0xC0000006: KnownExit("STATUS_IN_PAGE_ERROR", "a file, such as a DLL, could not be read"),
    0xC0000017: KnownExit("STATUS_NO_MEMORY", "the machine ran out of memory"),
    0xC000001D: KnownExit(
        "STATUS_ILLEGAL_INSTRUCTION", "it needs a feature that this processor does not have"
    ),
    0xC000007B: KnownExit("STATUS_INVALID_IMAGE_FORMAT", "a DLL is damaged or made for another processor"),
    0xC0000094: KnownExit("STATUS_INTEGER_DIVIDE_BY_ZERO", "a library divided by zero"),
    0xC00000FD: KnownExit("STATUS_STACK_OVERFLOW", "too many function calls were open at once"),
    0xC000012D: KnownExit("STATUS_COMMITMENT_LIMIT", "the memory and the paging file are full"),
    0xC0000135: KnownExit("STATUS_DLL_NOT_FOUND", "a DLL that it needs was not found"),
    0xC0000139: KnownExit("STATUS_ENTRYPOINT_NOT_FOUND", "a DLL of the wrong version was loaded"),
    0xC000013A: KnownExit("STATUS_CONTROL_C_EXIT", "it was stopped, usually with Ctrl+C"),
    0xC0000142: KnownExit("STATUS_DLL_INIT_FAILED", "a DLL could not start"),
    0xC0000374: KnownExit("STATUS_HEAP_CORRUPTION", "a library damaged its own memory"),
    0xC0000409: KnownExit(
        "STATUS_STACK_BUFFER_OVERRUN",
        "a library stopped the program; this is rarely a real buffer overrun",
    ),
    0xC06D007E: KnownExit("DELAY_LOAD_MODULE_NOT_FOUND", "a DLL that it needed after starting was not found"),
    0xC06D007F: KnownExit(
        "DELAY_LOAD_PROCEDURE_NOT_FOUND", "a DLL that it needed after starting has the wrong version"
    ),
    0xE06D7363: KnownExit("CPP_EXCEPTION", "a library raised an error that nothing handled"),
}
_OTHER_WINDOWS_STATUS = KnownExit("NTSTATUS", "Windows stopped it because of an error in a library")

EXIT_NAMES = frozenset(
    known.name for known in (*_SIGNALS.values(), *_WINDOWS_STATUSES.values(), _OTHER_WINDOWS_STATUS)
)

_SHELL_SIGNAL_BASE = 128
_BYTE_RANGE = 256
_GENERAL_FAILURE = 255  # what `exit(-1)` gives, so it says nothing of a signal
_WINDOWS_ERROR_PREFIX = 0xC000  # the upper half of the status of a fault

# An exit code, such as `0xC0000409`, `-11` or `SIGSEGV`.
_SPELLING = re.compile(r"0x[0-9a-f]{1,8}|-?[0-9]{1,10}|sig[a-z]{3,4}", re.IGNORECASE)
_CODE = rf"(?P<code>{_SPELLING.pattern})"
# How logs report an exit, in lower case. Each starts with plain text, which makes the search fast.
_MENTIONS = (
    # exit code 139
    rf"exit(?:ed)?[\s_]?(?:with\s)?(?:exit\s|error\s)?(?:code|status)[\s:=('\[]{{0,4}}{_CODE}",
    rf"exited\s(?:with\s|\(){_CODE}",  # exited (137)
    rf"return(?:ed)?[\s_]?(?:a\snon-zero\s)?(?:code|value)[\s:=]{{0,3}}{_CODE}",  # returncode=-11
    rf"\$\?\s{{1,4}}{_CODE}",  # the answer to `echo $?`
    r"signal(?<!\wsignal)[\s:=(]{1,3}(?P<signal>\d{1,2})",  # signal 11
    r"sig(?<!\wsig)(?P<name>segv|abrt|ill|bus|fpe|kill)",  # sigsegv
    r"(?P<status>0x[ce]0[0-9a-f]{6})",  # 0xc0000409
    r"(?P<status>-10\d{8})",  # -1073740791
    r"(?P<status>322(?<![\w.]322)\d{7})(?!\s?bytes)",  # 3221226505
)
_END_OF_CODE = r"(?!\w|\.\d)"
_MENTION_PATTERNS = tuple(re.compile(mention + _END_OF_CODE) for mention in _MENTIONS)


def parse_exit(spelling: str) -> int | None:
    """Return the code that `139`, `-11`, `SIGSEGV` or `0xC0000409` stands for, or None for other text."""
    if not _SPELLING.fullmatch(spelling):
        return None
    word = spelling.upper()
    if word.startswith("0X"):
        return int(word, 16)
    if not word.startswith("SIG"):
        return int(word)
    for number, signal in _SIGNALS.items():
        if signal.name == word:
            return -number
    return None


def decode_exit(code: int) -> KnownExit | None:
    """Return the signal or Windows status behind a code, or None if the program chose the code itself."""
    # Python gives -N for signal N, a shell 128+N, and a launcher that passes -N on gives 256-N.
    signal_numbers = [-code, code - _SHELL_SIGNAL_BASE]
    if code < _GENERAL_FAILURE:
        signal_numbers.append(_BYTE_RANGE - code)
    for number in signal_numbers:
        if number in _SIGNALS:
            return _SIGNALS[number]

    status = _as_windows_status(code)
    if status in _WINDOWS_STATUSES:
        return _WINDOWS_STATUSES[status]
    if status >> 16 == _WINDOWS_ERROR_PREFIX:
        return _OTHER_WINDOWS_STATUS
    return None


def describe_exit(code: int) -> str:
    """Put a code into words, such as `exit code 136 (SIGFPE: a library divided by zero)`."""
    known = decode_exit(code)
    if known is None:
        return f"exit code {code}"
    if known.name.startswith("SIG"):
        return f"exit code {code} ({known.name}: {known.meaning})"
    return f"exit code {code} (0x{_as_windows_status(code):08X}, {known.name}: {known.meaning})"


def find_exit(text: str) -> ExitMention | None:
    """Find a place where the text reports an exit code that has a known meaning."""
    lowered = text.lower()
    for pattern in _MENTION_PATTERNS:
        for match in pattern.finditer(lowered):
            code = _known_code_in(match)
            if code is not None:
                return ExitMention(code, match.start(), match.end())
    return None


def _known_code_in(match: re.Match[str]) -> int | None:
    """Return the code that one of `_MENTIONS` matched, if it has a known meaning."""
    groups = match.groupdict()
    if "status" in groups:
        # With no word such as "exit" before it, a number counts only if it is a status in the table.
        code = parse_exit(groups["status"])
        return code if code and _as_windows_status(code) in _WINDOWS_STATUSES else None
    if "signal" in groups:
        code = parse_exit(f"-{groups['signal']}")
    elif "name" in groups:
        code = parse_exit(f"sig{groups['name']}")
    else:
        code = parse_exit(groups["code"])
    return code if code and decode_exit(code) else None


def _as_windows_status(code: int) -> int:
    """Return the code as an unsigned 32-bit number. Many programs print a status as a signed one."""
    return code & 0xFFFFFFFF

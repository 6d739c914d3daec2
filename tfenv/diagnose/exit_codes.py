"""What an exit code means, in each way that shells, editors and Python spell it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Exit:
    name: str
    meaning: str


# The numbers are Linux's, not this system's: a log may come from any machine.
_SIGNALS = {
    1: Exit("SIGHUP", "its terminal or connection closed"),
    2: Exit("SIGINT", "it was interrupted, as by Ctrl+C"),
    3: Exit("SIGQUIT", "it was told to quit"),
    4: Exit("SIGILL", "it ran an instruction that this processor lacks"),
    5: Exit("SIGTRAP", "native code hit a trap"),
    6: Exit("SIGABRT", "native code gave up and aborted"),
    7: Exit("SIGBUS", "it read past the end of a mapped file, such as a cut-off library"),
    8: Exit("SIGFPE", "native code divided by zero"),
    9: Exit("SIGKILL", "it was killed from outside, most often for using too much memory"),
    11: Exit("SIGSEGV", "native code touched memory that it does not own"),
    13: Exit("SIGPIPE", "the reader of its output went away"),
    15: Exit("SIGTERM", "it was asked to end, as by a scheduler's time limit"),
}
_STATUSES = {
    0x40000015: Exit("STATUS_FATAL_APP_EXIT", "native code gave up and aborted"),
    0x80000003: Exit("STATUS_BREAKPOINT", "native code hit a trap"),
    0xC0000005: Exit("STATUS_ACCESS_VIOLATION", "native code touched memory that it does not own"),
    0xC0000006: Exit("STATUS_IN_PAGE_ERROR", "a mapped file, such as a DLL, could not be read"),
    0xC0000017: Exit("STATUS_NO_MEMORY", "the machine ran out of memory"),
    0xC000001D: Exit("STATUS_ILLEGAL_INSTRUCTION", "it ran an instruction that this processor lacks"),
    0xC000007B: Exit("STATUS_INVALID_IMAGE_FORMAT", "a DLL is damaged or made for another processor"),
    0xC0000094: Exit("STATUS_INTEGER_DIVIDE_BY_ZERO", "native code divided by zero"),
    0xC00000FD: Exit("STATUS_STACK_OVERFLOW", "the stack overflowed"),
    0xC000012D: Exit("STATUS_COMMITMENT_LIMIT", "the memory and the paging file are full"),
    0xC0000135: Exit("STATUS_DLL_NOT_FOUND", "a DLL that it needs was not found"),
    0xC0000139: Exit("STATUS_ENTRYPOINT_NOT_FOUND", "a DLL of the wrong version was loaded"),
    0xC000013A: Exit("STATUS_CONTROL_C_EXIT", "it was interrupted, as by Ctrl+C"),
    0xC0000142: Exit("STATUS_DLL_INIT_FAILED", "a DLL failed as it started"),
    0xC0000374: Exit("STATUS_HEAP_CORRUPTION", "native code damaged its own memory"),
    0xC0000409: Exit(
        "STATUS_STACK_BUFFER_OVERRUN",
        "native code gave up and aborted; despite the name, seldom a buffer overrun",
    ),
    0xC06D007E: Exit("DELAY_LOAD_MODULE_NOT_FOUND", "a DLL that is loaded late was not found"),
    0xC06D007F: Exit("DELAY_LOAD_PROCEDURE_NOT_FOUND", "a DLL that is loaded late is of the wrong version"),
    0xE06D7363: Exit("CPP_EXCEPTION", "native code threw an exception that nothing caught"),
}
_OTHER_STATUS = Exit("NTSTATUS", "Windows ended it for a fault in native code")
_SHELL_SIGNAL_BASE = 128
_SPELLING = re.compile(r"0x[0-9a-f]{1,8}|-?[0-9]{1,10}|sig[a-z]{3,4}", re.IGNORECASE)
_CODE = rf"(?P<code>{_SPELLING.pattern})"
# Each starts with plain text, which makes the search fast.
_IN_LOGS = tuple(
    re.compile(rf"{pattern}(?!\w|\.\d)")
    for pattern in (
        rf"exit(?:ed)?[\s_]?(?:with\s)?(?:exit\s|error\s)?(?:code|status)[\s:=('\[]{{0,4}}{_CODE}",
        rf"exited\s(?:with\s|\(){_CODE}",
        rf"return(?:ed)?[\s_]?(?:a\snon-zero\s)?(?:code|value)[\s:=]{{0,3}}{_CODE}",
        rf"\$\?\s{{1,4}}{_CODE}",
        r"signal(?<!\wsignal)[\s:=(]{1,3}(?P<signal>\d{1,2})",
        r"sig(?<!\wsig)(?P<name>segv|abrt|ill|bus|fpe|kill)",
        r"(?P<status>0x[ce]0[0-9a-f]{6})",
        r"(?P<status>-10\d{8})",
        r"(?P<status>322(?<![\w.]322)\d{7})(?!\s?bytes)",
    )
)

EXIT_NAMES = frozenset(known.name for known in (*_SIGNALS.values(), *_STATUSES.values(), _OTHER_STATUS))


def parse_exit(spelling: str) -> int | None:
    """The code that `139`, `-11`, `SIGSEGV` or `0xC0000409` stands for."""
    if not _SPELLING.fullmatch(spelling):
        return None
    word = spelling.upper()
    if word.startswith("SIG"):
        return next((-number for number, known in _SIGNALS.items() if known.name == word), None)
    return int(word, 16 if word.startswith("0X") else 10)


def decode_exit(code: int) -> Exit | None:
    """None for a code that the program chose itself."""
    # Python gives -N for signal N, a shell 128+N, and a launcher that passes -N on gives 256-N.
    for number in (-code, code - _SHELL_SIGNAL_BASE, 256 - code if code < 255 else 0):
        if number in _SIGNALS:
            return _SIGNALS[number]
    status = code & 0xFFFFFFFF
    if status not in _STATUSES and status >> 16 == 0xC000:
        return _OTHER_STATUS
    return _STATUSES.get(status)


def describe_exit(code: int) -> str:
    """Such as `exit code 139 (SIGSEGV: native code touched memory that it does not own)`."""
    known = decode_exit(code)
    if known is None:
        return f"exit code {code}"
    name = known.name if known.name.startswith("SIG") else f"0x{code & 0xFFFFFFFF:08X}, {known.name}"
    return f"exit code {code} ({name}: {known.meaning})"


def find_exit(text: str) -> tuple[int, tuple[int, int]] | None:
    """An exit code with a known meaning that this text reports, and where."""
    lowered = text.lower()
    for pattern in _IN_LOGS:
        for match in pattern.finditer(lowered):
            spelling = match[match.lastgroup or 0]
            code = parse_exit({"signal": "-", "name": "sig"}.get(match.lastgroup or "", "") + spelling)
            # With no word such as "exit" before it, a number counts only if it is a status in the table.
            if code and (
                code & 0xFFFFFFFF in _STATUSES if match.lastgroup == "status" else decode_exit(code)
            ):
                return code, match.span()
    return None

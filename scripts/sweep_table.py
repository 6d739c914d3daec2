"""This module writes the sweep's results as the page docs/support.md."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sweep_results import (
    TASKS,
    DeviceResult,
    SeriesResult,
    failed_tasks,
    has_passed,
    needs_driver,
    task_warnings,
)

INTRODUCTION = """\
# What is proven for each release

`make sweep` writes this page from `support.json`. It ran on Linux x86_64 with real packages.
**The GPU is a simulation: no physical GPU has run tfenv.** [Testing](testing.md#the-simulated-gpu) says
what the simulation proves. Other platforms, patches, Pythons and back ends are planned from the same data,
and are not swept. The [glossary](glossary.md) explains the words series, back end and verdict.

| Column | How it was proven |
| --- | --- |
| CPU | The verdict of `tfenv create --tf SERIES --device cpu` |
| Tasks | How many of the tasks below work in that environment, with no activation |
| Simulated GPU | The verdict of `tfenv create --tf SERIES` on that card. A script must list it too |
| Libraries | How many of CUDA's and cuDNN's loaded. They, ptxas and libdevice must lie in the environment |
| No GPU | The verdict of `tfenv verify` in the same environment, with no card and no driver |
"""

COLUMNS = (
    "TensorFlow",
    "Python",
    "Back end",
    "CUDA",
    "cuDNN",
    "CPU",
    "Tasks",
    "Simulated GPU",
    "Libraries",
    "No GPU",
)
# One card, or the CPU, has no use for these stages of the probe, so skipping them deserves no note.
_UNNEEDED_STAGES = ("driver", "libraries", "multi-gpu")


def render_table(results: Mapping[str, SeriesResult], known_series: Sequence[str]) -> str:
    """Return the whole page. It has a row for every known series, whether swept or not."""
    passed = [series for series in known_series if has_passed(results.get(series))]
    series_rows = [_series_row(series, results.get(series)) for series in known_series]
    task_rows = [(f"`{task}`", description) for task, description in TASKS.items()]
    parts = [
        INTRODUCTION,
        f"{len(passed)} of {len(known_series)} series passed every check{_describe_period(results)}.\n",
        _markdown_table(COLUMNS, series_rows),
        "## Tasks\n",
        _markdown_table(("Task", "What it does"), task_rows),
    ]

    notes: list[str] = []
    for series in known_series:
        if series in results:
            notes += _series_notes(series, results[series])
    if notes:
        parts.append("## Notes\n")
        parts.append("".join(f"- {note}\n" for note in notes))
    return "\n".join(parts)


def _describe_period(results: Mapping[str, SeriesResult]) -> str:
    days = sorted({result["day"] for result in results.values()})
    if not days:
        return ""
    if len(days) == 1:
        return f" ({days[0]})"
    return f" ({days[0]} to {days[-1]})"


def _markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---"] * len(header)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _series_row(series: str, result: SeriesResult | None) -> list[str]:
    if result is None:
        empty_cells = [""] * (len(COLUMNS) - 2)
        return [series, "not swept", *empty_cells]

    cpu, gpu = result["cpu"], result["gpu"]
    passed_tasks = sum(cpu.get("tasks", {}).values())
    card = gpu["card"].removeprefix("NVIDIA GeForce ").removeprefix("Tesla ")
    libraries = f"{gpu.get('libraries', 0)} inside"
    if gpu.get("outside"):
        libraries += f", but not {', '.join(gpu['outside'])}"
    return [
        gpu.get("tensorflow", series),
        gpu.get("python", ""),
        gpu.get("backend", ""),
        gpu.get("cuda", ""),
        gpu.get("cudnn", ""),
        f"`{cpu['verdict']}`",
        f"{passed_tasks} of {len(TASKS)}",
        f"`{gpu['verdict']}` ({card})",
        libraries,
        f"`{gpu['no_card']}`" if "no_card" in gpu else "",
    ]


def _series_notes(series: str, result: SeriesResult) -> Iterator[str]:
    """Yield a sentence for each thing about a series that its row cannot show."""
    cpu, gpu = result["cpu"], result["gpu"]
    yield from _probe_notes(f"{series} for the CPU", cpu)
    yield from _probe_notes(f"{series} for the GPU", gpu)
    if gpu.get("listed") is False:
        yield f"{series} for the GPU: a plain script does not list the card."
    if gpu.get("no_card") == "failed" and needs_driver(gpu):
        yield f"{series} for the GPU links `libcuda.so.1`, so it cannot be imported with no driver."
    if "tasks" in cpu:
        yield from _task_notes(series, cpu)


def _probe_notes(subject: str, result: DeviceResult) -> Iterator[str]:
    skipped_stages = [stage for stage in result.get("skipped", ()) if stage not in _UNNEEDED_STAGES]
    if "cause" in result:
        words = result["cause"].replace("`", " ").split()
        yield f"{subject} failed. `{' '.join(words)}`"
    elif skipped_stages:
        yield f"{subject}: the probe skipped {_list_as_code(skipped_stages)}."
    if "findings" in result:
        yield f"{subject}: `verify` reported {_list_as_code(result['findings'])}."


def _task_notes(series: str, cpu: DeviceResult) -> Iterator[str]:
    warnings = task_warnings(cpu)
    for task in failed_tasks(cpu):
        if task in warnings:
            yield f"{series}: the task `{task}` fails. The plan warns: {warnings[task]}"
        else:
            yield f"{series}: the task `{task}` fails. The plan does not warn of it."


def _list_as_code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)

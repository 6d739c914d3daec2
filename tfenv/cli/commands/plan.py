"""This module is the command `tfenv plan`."""

from tfenv.cli import options
from tfenv.cli.output import print_json, print_result
from tfenv.cli.plan_text import describe_plan
from tfenv.cli.terminal import Terminal
from tfenv.request import Request
from tfenv.workflows.plan import plan_environment
from tfenv.workflows.steps.git_projects import using_old_project
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.steps.requests import RequestOptions


def command(
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.Device = None,
    backend: options.Backend = None,
    packages: options.With = None,
    conda_packages: options.WithConda = None,
    source: options.From = None,
    as_of: options.AsOf = None,
    platform: options.Platform = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    macos: options.Macos = None,
    allow_unsupported: options.AllowUnsupported = False,
    via: options.Via = None,
    json: options.Json = False,
) -> None:
    """Show what `tfenv create` would install, and why. Nothing is downloaded or changed.

    In a project, this shows what the project's lock holds.
    """
    asked = RequestOptions(
        tensorflow=tf,
        python=python,
        device=device,
        backend=backend,
        platforms=() if platform is None else [platform],
        gpus=gpus or (),
        driver=driver,
        glibc=glibc,
        macos=macos,
        packages=packages or (),
        conda_packages=conda_packages or (),
        as_of=options.parse_date(as_of),
        allow_unsupported=allow_unsupported,
    )
    launcher = options.parse_launcher(via)
    terminal = Terminal()
    with (
        using_current_project(ignore=source is not None) as project,
        using_old_project(asked, source, terminal) as asked,
    ):
        plan = plan_environment(asked, project, terminal, launcher=launcher)

    if json:
        requirements = {
            "conda": plan.conda_specs,
            "pip": plan.requirements,
            "caps": plan.caps,
            "packages": plan.packages,
            "conda_packages": asked.apply_to(project.request if project else Request()).conda_packages,
        }
        print_json({**plan.as_json(), **requirements})
    else:
        print_result(describe_plan(plan))

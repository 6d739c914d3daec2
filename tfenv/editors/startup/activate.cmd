@rem `tfenv shell` runs this after cmd's AutoRun, which may activate another environment.
@set "PATH=%TFENV_SHELL_PROGRAMS%;%PATH%"
@set "%TFENV_SHELL_VARIABLE%=%TFENV_SHELL_PREFIX%"
@if defined TFENV_SHELL_UV_CONSTRAINT set "UV_CONSTRAINT=%TFENV_SHELL_UV_CONSTRAINT%"
@if not defined PROMPT set "PROMPT=$P$G"
@set "PROMPT=(%TFENV_SHELL_NAME%) %PROMPT%"

from tfenv.lock.tool_errors import explain_build_failure as build_failure  # FORWARD

__all__ = ["build_failure"]  # FORWARD

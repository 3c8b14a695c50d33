"""Turns errors, warnings and signals into messages on standard error, and exit codes."""

import signal
import threading
import traceback
import warnings
from typing import Any

import click

from radonflow._run import ConvergenceWarning

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 2, 3, 130
USER_MODULE = "radonflow_user_model"  # the name under which a user's file runs


def say(message: str) -> None:
    click.echo(message, err=True)


class ReportingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            # A cluster's scheduler stops a job with SIGTERM, which is then as good as Ctrl-C.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # the last line says it
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            say("Interrupted.")
            ctx.exit(INTERRUPTED)
        except Exception as error:
            say(_describe(error))
            ctx.exit(BAD_INPUT)


def _describe(error: Exception) -> str:
    """The user's own code gets its traceback. An error of a kind that we never raise is a bug."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") != USER_MODULE:
        frames = frames.tb_next
    if frames or isinstance(error, SyntaxError):
        return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    notes = getattr(error, "__notes__", [])
    if isinstance(error, OSError) and error.filename:
        return "\n".join([f"Error: {error.filename}: {error.strerror}", *notes])
    if not isinstance(
        error, ValueError | TypeError | OSError | ImportError | MemoryError | RuntimeError
    ):
        raise error
    message = str(error) or type(error).__name__
    if isinstance(error, MemoryError) and "memory" not in str(error):
        message = f"the job needs more memory than this process may use ({message})"
    return "\n".join([f"Error: {message}", *notes])

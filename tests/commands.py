"""The command line, in this process or in one of its own."""

import io
import json
import logging
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from sketchshape_services.cli.main import main

COMMAND = [sys.executable, "-m", "sketchshape_services.cli.main"]


def run(*arguments, **variables):
    """In this process, which saves starting one. An error that would be a traceback is raised."""
    words, log = ["sketchshape", *map(str, arguments)], logging.getLogger("sketchshape")
    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        patch.multiple(sys, argv=words, __stdout__=out),
        patch.multiple(log, handlers=[], level=log.level, propagate=log.propagate),
        patch.dict(os.environ, {name: str(value) for name, value in variables.items()}),
    ):
        try:
            main()
        except SystemExit as ended:
            return subprocess.CompletedProcess(words, ended.code or 0, out.getvalue(), err.getvalue())
    raise AssertionError("the command line always ends with a status")


def run_process(*arguments, **options):
    """For what needs a process of its own, as Ray does."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def set_flags(*settings):
    return [word for setting in settings for word in ("--set", setting)]

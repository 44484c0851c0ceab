"""Runs Python in a process of its own."""

import os
import subprocess
import sys


def start(*arguments, launcher=(), **variables):
    """`*launcher python *arguments`, with these variables. One that is None is unset."""
    environment = {name: value for name, value in (os.environ | variables).items() if value}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*launcher, sys.executable, *arguments], env=environment, **options)


def finish(process):
    """Its output and its errors. A process that fails or hangs fails the test."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, output + errors
    return output, errors

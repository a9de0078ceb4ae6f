import json
import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    """Start the command as a user would who has another, broken ``python3`` kernel registered."""
    foreign = tmp_path_factory.mktemp("jupyter")
    (foreign / "kernels" / "python3").mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Other", "language": "python"}
    (foreign / "kernels" / "python3" / "kernel.json").write_text(json.dumps(spec))

    def start(*words, **options):
        command = [sys.executable, "-m", "sigkit.launch", *map(str, words)]
        environment = os.environ | {"JUPYTER_PATH": str(foreign)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=environment, text=True, **pipes, **options)

    return start


@pytest.fixture(scope="session")
def command(launch):
    """Run the command to its end, and return its status, output and messages."""

    def run(*words, **options):
        process = launch(*words, **options)
        output, messages = process.communicate(timeout=400)
        assert "Traceback" not in messages
        return subprocess.CompletedProcess(words, process.returncode, output, messages)

    return run

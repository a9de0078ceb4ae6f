"""Running notebooks through papermill, on a private kernel of this interpreter."""

import logging
import math
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import run_sync
from nbformat import NotebookNode, v4

from sigkit.errors import StageError
from sigkit.launch import resources
from sigkit.launch.batch import parameters

_SECONDS_BETWEEN_LOG_LINES = 10
# What the kernel loads while this process loads papermill.
_WARM_UP = "import sigkit.launch; sigkit.launch.tune_interpreter(); import sigkit.launch.notebook"


class _Terminal:
    """Passes a notebook's progress and warnings on. papermill flushes it after each write."""

    last_logged = -math.inf

    def write(self, text: str) -> None:
        text = parameters.in_command_words(text)
        if sys.stderr.isatty():
            sys.stderr.write(text)
            return
        for line in filter(str.strip, text.splitlines()):  # a log file gets a progress line now and then
            if not line.rstrip().endswith(("it/s]", "s/it]")):
                print(line, file=sys.stderr)
            elif time.monotonic() > self.last_logged + _SECONDS_BETWEEN_LOG_LINES:
                self.last_logged = time.monotonic()
                print(line, file=sys.stderr)

    def flush(self) -> None:
        sys.stderr.flush()


class _Manager(AsyncKernelManager):
    """papermill leaves its client open on a kernel that it did not start, so a long batch would run out of files."""

    latest: Any = None

    def client(self, **options: Any) -> Any:
        self.close_client()
        self.latest = super().client(**options)
        return self.latest

    def close_client(self) -> None:
        if self.latest is not None:
            self.latest.stop_channels()
            self.latest = None


@contextmanager
def kernel() -> Iterator[AsyncKernelManager]:
    """Start a kernel that several notebooks can use in turn, so that start-up and imports are paid once.

    It talks over sockets in a private folder, which other users of a shared node cannot open.
    """
    with resources.kernel_environment() as environment, tempfile.TemporaryDirectory(prefix="sigkit-") as private:
        specs = Path(environment["JUPYTER_PATH"].split(os.pathsep)[0], "kernels")
        manager = _Manager(
            kernel_name=resources.KERNEL,
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[str(specs)]),
            transport="ipc",
            ip=f"{private}/k",
            connection_file=f"{private}/kernel.json",
        )
        run_sync(manager.start_kernel)(extra_arguments=[f"--IPKernelApp.exec_lines={_WARM_UP}"])
        try:
            yield manager
        finally:
            manager.close_client()
            run_sync(manager.shutdown_kernel)(now=True)


@contextmanager
def _stopping_with_kernel(manager: AsyncKernelManager) -> Iterator[None]:
    """Turn Ctrl-C into the kernel's death, which papermill winds up cleanly, and then into a KeyboardInterrupt."""
    received = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        with suppress(ProcessLookupError):
            os.killpg(manager.provisioner.pgid, signal.SIGKILL)  # type: ignore[union-attr]

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if received:
            raise KeyboardInterrupt


def execute(stage: str, values: dict[str, Any], manager: AsyncKernelManager) -> NotebookNode:
    """Run a stage's notebook and return it with its outputs, or raise a `StageError` that says what went wrong."""
    return _execute(stage, str(resources.folder("notebooks") / f"{stage}.ipynb"), values, manager)


def in_kernel(function: str, folder: Path, manager: AsyncKernelManager) -> None:
    """Call a function of `sigkit.launch.notebook` where its libraries and compiled code are already loaded."""
    cell = v4.new_code_cell(f"from sigkit.launch import notebook\nnotebook.{function}({str(folder)!r})")
    metadata = {"kernelspec": {"name": resources.KERNEL, "display_name": "sigkit", "language": "python"}}
    _execute("report", v4.new_notebook(cells=[cell], metadata=metadata), {}, manager)


def warnings_in(notebook: NotebookNode) -> list[str]:
    """The warnings that an executed notebook gave, in the command's words."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.text for output in outputs if output.get("name") == "stderr")
    return re.findall(r"Warning: (.*)", printed)


def _execute(
    stage: str, source: str | NotebookNode, values: dict[str, Any], manager: AsyncKernelManager
) -> NotebookNode:
    import papermill  # slow to import, so it loads while the kernel starts

    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    notebook = papermill.iorw.load_notebook_node(source)
    try:
        with _stopping_with_kernel(manager):
            options = {"progress_bar": False, "stderr_file": _Terminal(), "km": manager, "start_timeout": 600}
            return papermill.execute_notebook(notebook, None, values, **options)
    except papermill.PapermillExecutionError as error:
        is_ours = error.ename == "InputError"
        cause = parameters.in_command_words(error.evalue) if is_ours else f"{error.ename}: {error.evalue}"
        raise StageError(f"The {stage} stage stopped. {cause}") from None
    except RuntimeError:  # DeadKernelError, or a kernel that died while starting
        raise StageError(f"The {stage} stage stopped: its process was killed, perhaps for lack of memory.") from None

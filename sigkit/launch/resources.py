"""The notebooks that ship with sigkit, and a kernel that runs them on this interpreter."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

KERNEL = "python3"  # the name in every notebook, so that they also open in any other Jupyter

_PACKAGE = Path(__file__).resolve().parents[1]


def folder(name: str) -> Path:
    """The ``notebooks`` or ``dashboards`` folder: inside the package in a wheel, beside it in a checkout."""
    packed = _PACKAGE / name
    return packed if packed.is_dir() else _PACKAGE.parent / name


@contextmanager
def kernel_environment() -> Iterator[dict[str, str]]:
    """Yield environment variables under which `KERNEL` is this interpreter, whatever else is registered."""
    with tempfile.TemporaryDirectory(prefix="sigkit-") as scratch:
        spec = Path(scratch, "kernels", KERNEL)
        spec.mkdir(parents=True)
        command = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        command.append("--HistoryManager.enabled=False")  # cells hold sample names and paths
        (spec / "kernel.json").write_text(json.dumps({"argv": command, "display_name": "sigkit", "language": "python"}))
        earlier = os.environ.get("JUPYTER_PATH")
        yield os.environ | {"JUPYTER_PATH": os.pathsep.join(filter(None, [scratch, earlier]))}

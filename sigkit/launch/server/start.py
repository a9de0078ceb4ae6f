"""Serving the dashboards with Voilà: on loopback, behind a token, and with nothing loaded from elsewhere."""

import errno
import os
import shutil
import sys
import tempfile
import threading
import webbrowser
from functools import partial
from pathlib import Path
from typing import Any

from tornado import netutil

from sigkit.errors import InputError
from sigkit.launch import resources
from sigkit.launch.lab import copy_notebooks
from sigkit.launch.widgets import FOLDER_VARIABLE, GENOME_VARIABLE

HOST = "127.0.0.1"
PORTS = range(8866, 8966)


def serve(
    folder: Path | None = None,
    port: int | None = None,
    open_browser: bool = True,
    genome: Path | None = None,
    notebooks: Path | None = None,
) -> None:
    """Serve the dashboards until interrupted. The link is printed once the first page can open at once.

    Parameters
    ----------
    folder : path, optional
        A run, a batch of runs or a saved result. Visitors can open nothing outside it.
    port : int, optional
        By default, the first free one from 8866. 0 takes any free port.
    open_browser : bool
    genome : path, optional
        A FASTA for variant files that visitors upload.
    notebooks : path, optional
        A folder for your own copies of the three pages. Those that it lacks are copied there.
    """
    if folder is not None and not Path(folder).expanduser().is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder of a run, or none for the example.")
    if genome is not None and not Path(genome).expanduser().is_file():
        raise InputError(f"The genome {genome} is not a file. Give a FASTA.")
    sockets = _bind(port)
    with resources.kernel_environment() as environment, tempfile.TemporaryDirectory(prefix="sigkit-") as scratch:
        templates = Path(__file__).with_name("jupyter")
        os.environ.update(
            JUPYTER_PATH=os.pathsep.join([environment["JUPYTER_PATH"], str(templates)]),
            TMPDIR=scratch,  # uploads go with the server, even those of a kernel that was killed
        )
        for variable, path in ((FOLDER_VARIABLE, folder), (GENOME_VARIABLE, genome)):
            os.environ[variable] = "" if path is None else str(Path(path).expanduser().absolute())
        from sigkit.launch.server.voila_app import Server

        opener = Path(scratch, "open.html") if open_browser else None
        announce = partial(_announce, sockets[0].getsockname()[1], opener)
        server = Server(_pages(notebooks, Path(scratch)), sockets, announce)
        server.initialize([])
        server.start()


def _pages(notebooks: Path | None, scratch: Path) -> Path:
    """The folder to serve. Of the user's, only the three pages are served, since a visitor could run any other."""
    shipped = resources.folder("dashboards")
    if notebooks is None:
        return shipped
    own = Path(notebooks).expanduser()
    copy_notebooks(own, "dashboards")
    served = scratch / "pages"
    served.mkdir()
    for page in shipped.glob("*.ipynb"):
        shutil.copyfile(own / page.name, served / page.name)
    return served


def _bind(port: int | None) -> list[Any]:
    for candidate in PORTS if port is None else [port]:
        try:
            return netutil.bind_sockets(candidate, HOST)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise InputError(f"Port {candidate} is in use. Choose another with --port.")


def _announce(port: int, opener: Path | None, token: str) -> None:
    url = f"http://{HOST}:{port}/?token={token}"
    print(url, flush=True)
    print("sigkit: open that link. Anyone who has it can see the data. Ctrl-C stops.", file=sys.stderr)
    if opener is not None:
        # A command line is visible to every user, so the browser gets a private file that holds the link.
        opener.write_text(f'<meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open sigkit</a>')
        threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()

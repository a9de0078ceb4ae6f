"""Serving the dashboards with Voilà: on loopback, behind a token, and with nothing loaded from elsewhere."""

import errno
import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Any

from tornado import httpserver, ioloop, netutil, web
from traitlets.config import Config
from voila.app import Voila

from sigkit.errors import InputError
from sigkit.launch import pages, resources
from sigkit.launch.dashboards import FOLDER_VARIABLE, GENOME_VARIABLE
from sigkit.launch.dashboards.kernels import WarmKernels

HOST = "127.0.0.1"
PORTS = range(8866, 8966)
FIRST_PAGE = "/voila/render/cohort.ipynb"
# Vega compiles its expressions, and anywidget imports its modules from blobs.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'; form-action 'self'"


def serve(
    folder: Path | None = None, port: int | None = None, open_browser: bool = True, genome: Path | None = None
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
        server = _Server(config=_settings(), sockets=sockets, scratch=Path(scratch), open_browser=open_browser)
        server.initialize([])
        server.start()


def _bind(port: int | None) -> list[Any]:
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"The port must be from 0 to 65535, not {port}.")
    for candidate in PORTS if port is None else [port]:
        try:
            return netutil.bind_sockets(candidate, HOST)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise InputError(f"Port {candidate} is in use. Choose another with --port.")


def _set_xsrf_cookie(request: web.RequestHandler, **_: Any) -> None:
    """A page that closes needs this cookie to stop its kernel."""
    request.xsrf_token  # noqa: B018


def _settings() -> Config:
    headers = {"Content-Security-Policy": POLICY, "Referrer-Policy": "same-origin"}
    return Config(
        Voila={
            "root_dir": str(resources.folder("dashboards")),
            "token": secrets.token_hex(24),
            "config_file_paths": [],  # a voila.py in the working folder would be run
            "log_level": logging.ERROR,
            "tornado_settings": {"headers": headers, "ws_ping_timeout": 30_000},
            # Sockets live here, and their paths may have about 100 characters: too few for some TMPDIRs.
            "connection_dir_root": "/tmp",
        },
        VoilaConfiguration={
            "template": "sigkit",
            "allow_template_override": "NO",
            "allow_theme_override": "NO",
            "file_allowlist": [],
            "prelaunch_hook": _set_xsrf_cookie,
            "extension_allowlist": [
                "anywidget",
                "@jupyter-widgets/jupyterlab-manager",
                "@voila-dashboards/widgets-manager8",
            ],
            "multi_kernel_manager_class": WarmKernels,
        },
        NotebookNotary={"db_file": ":memory:", "secret": secrets.token_bytes(32)},  # writes nothing at home
        # Over TCP, any user of the machine could listen to what a kernel sends.
        KernelManager={"transport": "ipc"},
        MappingKernelManager={"cull_idle_timeout": 600, "cull_interval": 60},  # only those with no page open
    )


class _Server(Voila):
    """Voilà on sockets that are already bound, opening on the cohort page."""

    def __init__(self, sockets: list[Any], scratch: Path, **traits: Any) -> None:
        super().__init__(**traits)
        self.sockets, self.scratch = sockets, scratch
        self.port = sockets[0].getsockname()[1]

    def init_handlers(self) -> list[Any]:
        return [
            (r"/(?:voila/tree/?)?", web.RedirectHandler, {"url": FIRST_PAGE, "permanent": False}),
            *super().init_handlers(),
        ]

    def listen(self) -> None:
        logging.getLogger("tornado.access").disabled = True  # addresses hold the token
        httpserver.HTTPServer(self.app).add_sockets(self.sockets)
        self.ioloop = ioloop.IOLoop.current()
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup
                self.ioloop.asyncio_loop.add_signal_handler(stop, self.ioloop.stop)  # type: ignore[attr-defined]
        self.ioloop.add_callback(self._announce)
        try:
            self.ioloop.start()
        finally:
            self.ioloop.run_sync(self.kernel_manager.close)
            self.stop()

    async def _announce(self) -> None:
        spare = self.kernel_manager.prepare_spare()
        await self.ioloop.run_in_executor(None, pages.vega_bundle)
        await spare
        url = f"http://{HOST}:{self.port}/?token={self.token}"
        print(url, flush=True)
        print("sigkit: open that link. Anyone who has it can see the data. Ctrl-C stops.", file=sys.stderr)
        if self.open_browser:
            # A command line is visible to every user, so the browser gets a private file that holds the link.
            opener = self.scratch / "open.html"
            opener.write_text(f'<meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open sigkit</a>')
            threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()

"""Voilà as sigkit runs it: what it serves, what it refuses, and how it starts and stops."""

import asyncio
import logging
import os
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from tornado import httpserver, ioloop, web
from traitlets.config import Config
from voila.app import Voila

from sigkit.launch.report import pages
from sigkit.launch.server.kernels import WarmKernels
from sigkit.launch.widgets import VISITOR_VARIABLE

FIRST_PAGE = "/voila/render/cohort.ipynb"
# Vega compiles its expressions, and anywidget imports its modules from blobs.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'; form-action 'self'"
_EXPIRED = """<!doctype html><html lang="en"><title>Ask for a new link · sigkit</title><link rel="icon" href="data:,">
<body style="max-width: 36em; margin: 15vh auto; font: 16px/1.5 Arial, sans-serif"><h1>Ask for a new link</h1>
<p>This link has expired or is incomplete. Each start of <code>sigkit dashboard</code> prints a new one, so ask whoever
sent it to you.</p></body></html>"""


def _before_page(request: web.RequestHandler, notebook: nbformat.NotebookNode, **_: Any) -> None:
    """Tell the page's kernel the visitor's own folder, which their other pages share."""
    request.xsrf_token  # noqa: B018  # a page that closes needs this cookie to stop its kernel
    folder = str(Path(os.environ["TMPDIR"], f"visitor-{request.current_user.username}"))  # random, in a signed cookie
    notebook.cells.insert(0, nbformat.v4.new_code_cell(f"import os; os.environ[{VISITOR_VARIABLE!r}] = {folder!r}"))


class ExpiredLink(web.RequestHandler):
    """Where Jupyter sends a visitor with no valid token. There is no password to ask for."""

    def get(self) -> None:
        self.set_status(403)
        self.finish(_EXPIRED)


def _settings(notebooks: Path) -> Config:
    headers = {"Content-Security-Policy": POLICY, "Referrer-Policy": "same-origin"}
    return Config(
        Voila={
            "root_dir": str(notebooks),
            "token": secrets.token_hex(24),
            "config_file_paths": [],  # a voila.py in the working folder would be run
            "log_level": logging.ERROR,
            "tornado_settings": {"headers": headers},
            # Sockets live here, and their paths may have about 100 characters: too few for some TMPDIRs.
            "connection_dir_root": "/tmp",
        },
        VoilaConfiguration={
            "template": "sigkit",
            "allow_template_override": "NO",
            "allow_theme_override": "NO",
            "file_allowlist": [],
            "prelaunch_hook": _before_page,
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


class Server(Voila):
    """Voilà on sockets that are already bound. `on_ready` gets the token once a page can open without a wait."""

    def __init__(self, notebooks: Path, sockets: list[Any], on_ready: Callable[[str], None]) -> None:
        super().__init__(config=_settings(notebooks))
        self._sockets = sockets
        self._on_ready = on_ready

    def init_handlers(self) -> list[Any]:
        home = (r"/(?:voila/tree/?)?", web.RedirectHandler, {"url": FIRST_PAGE, "permanent": False})
        return [home, (r"/log(?:in|out)", ExpiredLink), *super().init_handlers()]

    def listen(self) -> None:
        logging.getLogger("tornado.access").disabled = True  # addresses hold the token
        logging.getLogger("tornado.general").setLevel(logging.ERROR)
        self.ioloop = ioloop.IOLoop.current()
        try:
            self.ioloop.run_sync(self._serve)
        finally:
            self.ioloop.run_sync(self.kernel_manager.close)
            self.stop()

    async def _serve(self) -> None:
        serving = asyncio.current_task()
        assert serving is not None
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(stop, serving.cancel)
        with suppress(asyncio.CancelledError):
            await asyncio.to_thread(pages.vega_bundle)  # once, and not in every kernel
            await self.kernel_manager.fill()
            httpserver.HTTPServer(self.app).add_sockets(self._sockets)
            self._on_ready(self.token)
            await asyncio.Event().wait()

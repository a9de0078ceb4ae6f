"""The widgets that have browser code of their own, which is in ``static``."""

import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from sigkit.launch.report import pages

MOST_UPLOAD_BYTES = 4 * 10**9
MOST_UPLOAD_FILES = 20_000


def _static(name: str) -> str:
    return (Path(__file__).with_name("static") / name).read_text(encoding="utf-8")


class Runtime(anywidget.AnyWidget):
    """Brings Vega and the styles to a page, once for all its charts, and answers its checks of the connection.

    `ready` is set when the browser has the page. Until then it can miss a widget's updates.
    """

    _esm = _static("runtime.js")
    vega = traitlets.Unicode(pages.vega_bundle(), read_only=True).tag(sync=True)
    _css = _static("style.css")

    def __init__(self, on_reconnect: Callable[[], None]) -> None:
        super().__init__()
        self.ready = threading.Event()
        self._on_reconnect = on_reconnect
        self.on_msg(self._answer)

    def _answer(self, _: Any, ping: dict[str, Any], __: Any) -> None:
        self.ready.set()
        if ping.get("dropped"):
            self._on_reconnect()
        self.send(ping)


class Panel(anywidget.AnyWidget):
    """A card's result. Its figures, tables and caption arrive in one message, so they cannot come apart."""

    _esm = _static("panel.js")
    content: Any = traitlets.Dict().tag(sync=True)
    notice: Any = traitlets.Dict().tag(sync=True)
    h = traitlets.Float(None, allow_none=True).tag(sync=True)

    def __init__(self, **handlers: Callable | None) -> None:
        """Each handler is named ``on_`` and an event of ``panel.js``."""
        super().__init__()
        self._handlers = handlers
        if handlers["on_click"]:
            self.add_class("sk-clickable")
        self.on_msg(self._handle)

    def _handle(self, _: Any, message: dict[str, Any], __: Any) -> None:
        if handler := self._handlers.get(f"on_{message['event']}"):
            handler(*message["values"])

    def save(self, name: str, text: str) -> None:
        """Have the browser save `text` as a file."""
        self.send({"name": name}, [text.encode()])


class Upload(anywidget.AnyWidget):
    """Receives files into a new private folder, and calls ``on_files(folder, paths)``, which must remove it."""

    _esm = _static("upload.js")
    label = traitlets.Unicode().tag(sync=True)
    multiple = traitlets.Bool().tag(sync=True)

    def __init__(
        self, label: str, on_files: Callable[[Path, list[Path]], None], on_error: Callable[[str], None], multiple: bool
    ) -> None:
        super().__init__(label=label, multiple=multiple)
        self._on_files = on_files
        self._on_error = on_error
        self._last_message = None
        self._folder: Path | None = None
        self._paths: list[Path] = []
        self._size = 0
        self.on_msg(self._receive)

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[memoryview]) -> None:
        try:
            if message["id"] != self._last_message:  # it is sent again after a dropped connection
                self._take(message, buffers)
        except (OSError, ValueError) as error:
            self._discard()
            self._on_error(f"The upload failed: {getattr(error, 'strerror', None) or error}")
        self._last_message = message["id"]
        self.send({"id": message["id"], "more": self._folder is not None})

    def _take(self, message: dict[str, Any], buffers: list[memoryview]) -> None:
        if message["event"] == "start":
            self._start(message["names"], message["size"])
        elif message["event"] == "unreadable" or self._folder is None:
            raise ValueError("the browser could not read the file. Choose files, not a folder.")
        elif message["event"] == "piece":
            self._size -= buffers[0].nbytes
            if self._size < 0:
                raise ValueError("the file grew while it was being sent.")
            with self._paths[message["place"]].open("ab") as file:
                file.write(buffers[0])
        else:
            folder = self._folder
            self._folder = None
            self._on_files(folder, self._paths)

    def _start(self, names: list[str], size: int) -> None:
        self._discard()
        if size > MOST_UPLOAD_BYTES or len(names) > MOST_UPLOAD_FILES:
            limits = f"{MOST_UPLOAD_BYTES / 1e9:g} GB in {MOST_UPLOAD_FILES:,} files"
            raise ValueError(f"the limit is {limits}. Use sigkit run, and open its folder here.")
        self._folder = Path(tempfile.mkdtemp(prefix="sigkit-upload-"))
        self._size = size
        self._paths = [self._folder / Path(name).name for name in names]
        for path in self._paths:
            path.touch(exist_ok=False)

    def _discard(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._folder = None

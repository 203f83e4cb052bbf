"""`ils serve`: let people play the tasks in a browser."""

import logging
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ils_experiments.collection.pages import Pages
from ils_experiments.collection.study import Study
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError
from ils_gym.checks import as_list, check_seed, check_whole

logger = logging.getLogger(__name__)

MAX_TEXT_BYTES = 100_000


def serve(
    tasks: str | Sequence[str],
    data: PathLike,
    *,
    task_settings: Mapping[str, Any] | None = None,
    instructions: PathLike | None = None,
    consent: PathLike | None = None,
    completion_code: str | None = None,
    seed: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Print the study's link, and store people's trials in `data` until interrupted."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("Serving needs the `serve` extra. Run: pip install 'ils-gym[serve]'")
    if seed is not None:
        check_seed(seed)
    pages = Pages(_read_text(instructions), _read_text(consent))
    with _listen(host, port) as listener:
        study = Study(as_list(tasks), data, task_settings, completion_code, seed)

        import uvicorn

        from ils_experiments.collection.app import make_app

        # The access log would hold IP addresses.
        config = uvicorn.Config(
            make_app(study, pages),
            access_log=False,
            log_level="warning",
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        print(_link(listener), flush=True)
        logger.info("Open that link to take part. Trials go to %s. Ctrl+C stops the server.", data)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _read_text(path: PathLike | None) -> str | None:
    if path is None:
        return None
    if not 0 < Path(path).stat().st_size <= MAX_TEXT_BYTES:
        raise InputError(f"{path} must hold some text, and at most {MAX_TEXT_BYTES:,} bytes.")
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not plain text in UTF-8. Save it as that.") from None


def _listen(host: str, port: int) -> socket.socket:
    check_whole("port", port, 0, 65535)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen: {error}. Choose another --port or --host.") from None
    # asyncio does this only for sockets of its own. Without it, a reply can stall for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _link(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"

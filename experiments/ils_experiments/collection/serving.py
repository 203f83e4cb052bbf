"""`ils serve`: let people play the tasks in a browser."""

import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from ils_experiments.collection.design import design_of_tasks, read_text
from ils_experiments.collection.study import Study
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError
from ils_gym.checks import as_list, check_seed, check_whole

logger = logging.getLogger(__name__)


def serve(
    tasks: str | Sequence[str] = (),
    data: PathLike | None = None,
    *,
    study: PathLike | None = None,
    task_settings: Mapping[str, Any] | None = None,
    instructions: PathLike | None = None,
    consent: PathLike | None = None,
    completion_code: str | None = None,
    seed: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Print the study's link, and store people's trials in `data` until interrupted.

    Name the `tasks`, or a `study` file that describes a whole experiment.
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("Serving needs the `serve` extra. Run: pip install 'ils-gym[serve]'")
    if data is None:
        raise InputError("Name the study's database, as in data='study.db'.")
    if seed is not None:
        check_seed(seed)
    if study is None:
        own_instructions = read_text(instructions) if instructions else None
        design = replace(
            design_of_tasks(as_list(tasks), dict(task_settings or {}), own_instructions),
            consent=read_text(consent) if consent else None,
            completion_code=completion_code,
        )
    elif tasks or task_settings or instructions or consent or completion_code:
        raise InputError(
            "With --study, the tasks, settings, texts and completion code belong in that file."
        )
    else:
        from ils_experiments.collection.study_file import read_study_file  # imports pandas

        design = read_study_file(study)

    with _listen(host, port) as listener, closing(Study(design, data, seed)) as running:
        import uvicorn

        from ils_experiments.collection.app import make_app

        # The access log would hold IP addresses.
        config = uvicorn.Config(
            make_app(running),
            access_log=False,
            log_level="warning",
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        with suppress(KeyboardInterrupt), _on_hangup(server.handle_exit):
            print(_link(listener), flush=True)
            logger.info("Open that link to take part. Trials go to %s. Ctrl+C stops.", data)
            for note in running.notes:
                logger.warning("%s", note)
            server.run([listener])


@contextmanager
def _on_hangup(stop: Callable[..., None]) -> Iterator[None]:
    """Closing the terminal is a normal stop. Under `nohup`, the server goes on."""
    hangup = getattr(signal, "SIGHUP", None)  # Windows has none
    can_listen = threading.current_thread() is threading.main_thread()
    if not hangup or not can_listen or signal.getsignal(hangup) != signal.SIG_DFL:
        yield
        return
    signal.signal(hangup, stop)
    try:
        yield
    finally:
        signal.signal(hangup, signal.SIG_DFL)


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

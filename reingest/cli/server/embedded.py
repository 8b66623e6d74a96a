"""Prefect's server on a thread of this process, so that it can never outlive the command.

Prefect reads its settings when it is imported, which is why the imports here come late.
"""

import atexit
import gc
import os
import socket
import threading
import time
from contextlib import ExitStack

from reingest.cli.file_locks import file_lock
from reingest.cli.server.home import ServerHome
from reingest.disk import require_room
from reingest.errors import BadInput, Failure

# A server for one command needs no block catalogue, event feed or automations.
FOR_ONE_COMMAND = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
}
SECONDS_TO_STOP = 10
THREAD = "reingest-server"

_running = ExitStack()


def start(home: ServerHome, *, port: int = 0, full: bool = False) -> str:
    """Returns the server's URL. A `full` one has the UI and the scheduler."""
    require_room(home.folder.parent)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BadInput(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
    # asyncio leaves a socket of ours as it is, and each reply would then wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    os.environ.update(home.server_variables(url) | ({} if full else FOR_ONE_COMMAND))
    # Starting up makes a million objects that stay, and collecting among them takes seconds.
    gc.disable()
    try:
        with file_lock(home.start_lock):  # two commands must not migrate the database at once
            if home.throwaway.exists():
                _create_tables(home)
            _run(listener, full)
    finally:
        gc.freeze()
        gc.enable()
    return url


def is_running() -> bool:
    return any(thread.name == THREAD for thread in threading.enumerate())


def stop() -> None:
    """Stops the server. Python aborts if it exits while one of its threads is inside SQLite."""
    _running.close()


def _create_tables(home: ServerHome) -> None:
    """A database that will never be upgraded can skip the migrations, which take seconds."""
    os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    if home.database.exists():
        return
    import sqlalchemy
    from prefect.server.database.orm_models import Base

    with sqlalchemy.create_engine(f"sqlite:///{home.database}").begin() as connection:
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        for table in Base.metadata.tables.values():
            connection.execute(sqlalchemy.schema.CreateTable(table))
            for index in table.indexes:  # `create_all` trips over one that is declared twice
                if index.unique:
                    index.create(connection)


def _run(listener: socket.socket, full: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    from reingest.cli.server.busy import RetryWhenBusy

    app = RetryWhenBusy(create_app(ephemeral=not full))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2))
    thread = threading.Thread(target=server.run, name=THREAD, args=([listener],), daemon=True)
    thread.start()
    _running.callback(thread.join, SECONDS_TO_STOP)
    _running.callback(setattr, server, "should_exit", True)
    atexit.register(stop)
    while not server.started:
        if not thread.is_alive():
            raise Failure(f"Prefect's server did not start on {os.environ['PREFECT_HOME']}")
        time.sleep(0.01)

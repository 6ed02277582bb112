"""How the event loop reaches the database: Django's on a few threads, and PostgreSQL's own protocol directly."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

import psycopg
from django.db import connection

Result = TypeVar("Result")

# Fewer than the connection pool holds, so that pages still load while every one of these is busy.
_WORKERS = ThreadPoolExecutor(6, thread_name_prefix="decisions")
# For shared commits and snapshots, which must not queue behind slower work.
EXPRESS = ThreadPoolExecutor(1, thread_name_prefix="express")


async def in_thread(function: Callable[..., Result], *arguments: Any, on: Executor = _WORKERS) -> Result:
    def run() -> Result:
        try:
            return function(*arguments)
        finally:
            # Back to the pool. A SQLite connection is cheaper to keep.
            if on_postgresql() or connection.errors_occurred:
                connection.close()

    return await asyncio.get_running_loop().run_in_executor(on, run)


def on_postgresql() -> bool:
    return connection.vendor == "postgresql"


async def connect() -> psycopg.AsyncConnection[Any]:
    parameters = connection.get_connection_params()
    for name in ("context", "cursor_factory", "prepare_threshold"):
        parameters.pop(name, None)
    return await psycopg.AsyncConnection.connect(
        **parameters, autocommit=True, cursor_factory=psycopg.AsyncClientCursor
    )

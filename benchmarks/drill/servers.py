"""The drill's own servers. Each is a child process, and is only ever signalled by its id."""

import asyncio
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
import redis

from tests.installation import ROOT, Installation, free_port, is_up

START_WITHIN = 180


class CannotStart(Exception):
    pass


@dataclass
class Service:
    name: str
    command: list[str]
    log: Path
    # For subprocess.Popen.
    options: dict[str, Any]
    is_ready: Callable[[], object]
    last_signal: int = signal.SIGKILL
    process: "subprocess.Popen[bytes] | None" = field(default=None, init=False)

    async def start(self) -> None:
        with self.log.open("w") as output:
            self.process = subprocess.Popen(self.command, stdout=output, stderr=output, **self.options)
        deadline = time.monotonic() + START_WITHIN
        while not await asyncio.to_thread(self.is_ready):
            if self.has_died or time.monotonic() > deadline:
                raise CannotStart(f"{self.name} did not start.\n{self.last_words}")
            await asyncio.sleep(0.1)

    async def stop(self, number: int = signal.SIGKILL) -> None:
        assert self.process
        self.process.send_signal(number)
        while self.process.poll() is None:
            await asyncio.sleep(0.02)

    def close(self) -> None:
        if self.process:
            self.process.send_signal(self.last_signal)
            self.process.wait()

    @property
    def has_died(self) -> bool:
        return self.process is not None and self.process.poll() is not None

    @property
    def last_words(self) -> str:
        return self.log.read_text(errors="replace")[-2000:]


class Servers:
    """Nothing runs until it is started. Leaving `stack` ends what does, and removes its files."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self.all = stack, list[Service]()
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="toolcontrol-drill-")))
        self.installation = installation = stack.enter_context(Installation(self.folder))
        installation.use_smtp()
        # If another server took a port while ours was down, the password keeps the drill out of it.
        password = secrets.token_hex(16)
        self.database = self._postgres(password)
        self.broker = self._redis(password)
        installation.env |= {
            # What a killed process leaves behind then goes with the rest.
            "TMPDIR": str(self.folder),
            "TOOLCONTROL_DATABASE_URL": self.database_url,
            "TOOLCONTROL_BROKER_URL": self.broker_url,
            "TOOLCONTROL_SECRET_KEY": secrets.token_hex(32),
        }
        # Otherwise each restart would compile the project and its libraries again.
        if installation.env.pop("PYTHONDONTWRITEBYTECODE", None):
            installation.env.setdefault("PYTHONPYCACHEPREFIX", str(self.folder / "bytecode"))
        self.ports = [installation.port, free_port()]
        self.nodes = [self._node(f"web-{n}", port) for n, port in enumerate(self.ports)]
        self.workers = [self._celery(f"worker-{n}", "worker", "--hostname", f"worker-{n}") for n in range(2)]
        self.beat = self._celery("beat", "beat")
        self.upstream = self._upstream()

    def empty_broker(self) -> None:
        with redis.Redis.from_url(self.broker_url) as client:
            client.flushall()

    def _add(self, name: str, command: list[str], is_ready: Callable[[], object], **options: Any) -> Service:
        # Nodes share no data folder.
        env = self.installation.env | {"TOOLCONTROL_DATA_DIR": str(self.folder / name), "PYTHONUNBUFFERED": "1"}
        service = Service(name, command, self._log(name), {"env": env, "cwd": self.folder} | options, is_ready)
        self._stack.callback(service.close)
        self.all.append(service)
        return service

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def _node(self, name: str, port: int) -> Service:
        command = [*self.installation.program, "serve", "--port", str(port)]
        return self._add(name, command, partial(is_up, f"http://127.0.0.1:{port}/healthz"))

    def _celery(self, name: str, *arguments: str) -> Service:
        command = [*self.installation.celery, "-A", "toolcontrol", *arguments]
        # Both print a banner once they have loaded the project.
        return self._add(name, command, lambda: "celery" in self._log(name).read_text(errors="replace"))

    def _upstream(self) -> Service:
        port, self.journal = free_port(), self.folder / "journal.jsonl"
        self.upstream_url = f"http://127.0.0.1:{port}/mcp"
        command = [sys.executable, "-m", "benchmarks.drill.upstream", str(port), str(self.journal)]
        # It is a witness, and gets none of the installation's settings.
        env = {"HOME": str(self.folder), "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
        return self._add("upstream", command, lambda: "running on" in self._log("upstream").read_text(), env=env)

    def _redis(self, password: str) -> Service:
        if not (program := shutil.which("redis-server")):
            raise CannotStart("it needs redis-server on PATH.")
        port = free_port()
        self.broker_url = f"redis://:{password}@127.0.0.1:{port}/0"
        command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", password]
        return self._add("redis", command, lambda: "Ready to accept" in self._log("redis").read_text())

    def _postgres(self, password: str) -> Service:
        if not (programs := postgres_programs()):
            raise CannotStart("it needs PostgreSQL's server programs, through pg_config or with initdb on PATH.")
        home, port = self.folder / "postgres", free_port()
        home.mkdir(mode=0o700)
        (home / "password").write_text(password)
        options: dict[str, Any] = {"cwd": home}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            self.folder.chmod(0o711)
            for path in (home, home / "password"):
                os.chown(path, user.pw_uid, user.pw_gid)
        create = [str(programs / "initdb"), "-D", "data", "-U", "drill", "--pwfile=password", "--auth=scram-sha-256"]
        create += ["--encoding=UTF8", "--locale=C", "--no-sync"]
        if (done := subprocess.run(create, capture_output=True, text=True, timeout=START_WITHIN, **options)).returncode:
            raise CannotStart(done.stderr)
        self.database_url = f"postgresql://drill:{password}@127.0.0.1:{port}/postgres"
        command = [str(programs / "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        service = self._add("postgres", command, self._database_answers, **options)
        # Unlike SIGKILL, this takes its children and its shared memory with it.
        service.last_signal = signal.SIGQUIT
        return service

    def _database_answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.database_url, connect_timeout=5):
            return True
        return False


def postgres_programs() -> Path | None:
    """The folder that holds initdb and postgres. Debian keeps it off PATH."""
    folders = []
    if pg_config := shutil.which("pg_config"):
        folders.append(subprocess.run([pg_config, "--bindir"], capture_output=True, text=True).stdout.strip())
    initdb = shutil.which("initdb", path=os.pathsep.join([*folders, *os.get_exec_path()]))
    return Path(initdb).resolve().parent if initdb else None

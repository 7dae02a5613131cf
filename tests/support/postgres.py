"""A real Postgres in a temporary folder, reached through a socket file and no port."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg
import pytest

# Postgres refuses to run as root.
USER = "postgres" if os.geteuid() == 0 else None


def programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not any(found):
        pytest.skip("Postgres is not installed: `apt-get install postgresql`, or `brew install postgresql`")
    return Path(next(filter(None, found))).resolve().parent


class Postgres:
    def __init__(self, folder, fsync):
        self._options = f"-k {folder} -h '' -c fsync={fsync}"
        self._programs, self._folder, self._numbers = programs(), folder, itertools.count()
        if USER:
            shutil.chown(folder, USER)
        self.url = self._url("postgres")
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def start(self):
        self._run("pg_ctl", "-o", self._options, "-l", f"{self._folder}/log", "-w", "start")

    def stop(self):
        """As in a crash: clients are cut off, and the next start replays the log."""
        if Path(self._folder, "data", "postmaster.pid").exists():
            self._run("pg_ctl", "-m", "immediate", "-w", "stop")

    def restart(self):
        self.stop()
        self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open, and get no answer."""
        server = psutil.Process(int(Path(self._folder, "data", "postmaster.pid").read_text().split()[0]))
        server.suspend()
        processes = server.children()
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in (*processes, server):
                process.resume()

    def _url(self, name):
        return f"postgresql://postgres@/{name}?host={self._folder}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=USER, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def throwaway_postgres(*, fsync=False):
    """Without `fsync` it survives its own crash, though not the machine's."""
    # A socket's path must be short, which pytest's temporary folders are not.
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as folder:
        server = Postgres(folder, fsync)
        server.start()
        try:
            yield server
        finally:
            server.stop()

"""A PostgreSQL cluster in a temporary folder, on a free port of loopback."""

import os
import shutil
import socket
import subprocess
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import psycopg

# PostgreSQL will not run as root.
OWNER = "postgres" if os.geteuid() == 0 else None


def program(name):
    """Debian keeps the server's programs off the path."""
    return shutil.which(name) or max(
        Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self):
        self.folder, self.port, self._numbers = Path(mkdtemp()), free_port(), count()
        if OWNER:
            shutil.chown(self.folder, OWNER)
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        # Not UTC, so that a time which loses its zone shows.
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c timezone=Asia/Tokyo"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://postgres:secret-password@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, options=""):
        name = f"live{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _run(self, name, *arguments):
        command = [program(name), "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=OWNER, cwd=self.folder, check=True, capture_output=True)

"""docker-compose.yml without Docker: its commands, settings and health checks, as processes on loopback.

Only addresses and paths are changed, and the scrape interval. Grafana is left out.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from autoaxiom_workers.processes import end_all
from tests.support.cluster import family, free_port, wait_until
from tests.support.commands import ROOT, installed
from tests.support.postgres import programs

COMPOSE = ROOT / "docker-compose.yml"


def generate_secrets(file):
    subprocess.run(["sh", ROOT / "deploy" / "secrets.sh", file], check=True)
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


def interpolated(text, variables):
    """Compose's `${NAME:?message}`, `${NAME:-default}` and `${NAME:+text}`."""

    def value(match):
        name, mode, text = match.groups()
        if mode == "+":
            return text if variables.get(name) else ""
        return variables[name] if mode == "?" else variables.get(name, text)

    return re.sub(r"\$\{(\w+):([?+-])([^}]*)\}", value, text)


class Stack:
    """`dotenv` is what `make up` would have in .env."""

    def __init__(self, folder, settings):
        self.folder, self.processes = folder, {}
        self._ports = {port: str(free_port()) for port in ("5432", "6379", "8000", "9090")}
        self._absent_proxy = f"http://127.0.0.1:{free_port()}"
        self.dotenv = generate_secrets(folder / ".env") | settings
        self.compose = yaml.safe_load(interpolated(COMPOSE.read_text(), self.dotenv))
        self.api, self.prometheus = self.local("http://api:8000"), self.local("http://prometheus:9090")
        self.token = self.dotenv["AUTOAXIOM_API_TOKEN"]

    def local(self, text):
        text = re.sub(r"\b(ray-head|0\.0\.0\.0|(api|postgres|prometheus)(?=:\d))", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(self._ports)})\b", lambda port: self._ports[port[0]], text)
        return re.sub(r"(?<=[= ])(/etc/prometheus|/prometheus|/run/secrets)", rf"{self.folder}\1", text)

    def environment(self, name):
        service = self.compose["services"][name]
        own = {key: self.local(value or "") for key, value in service.get("environment", {}).items()}
        path = os.pathsep.join(map(str, (Path(sys.executable).parent, programs(), os.environ["PATH"])))
        image = {"PATH": path, "AUTOAXIOM_HOME": str(self.folder / "home")}
        return image | (self.dotenv if "env_file" in service else {}) | own

    def start(self, name, *entrypoint, user=None):
        service = self.compose["services"][name]
        for needed in service.get("depends_on", ()):
            self.wait_for(needed)
        command = [*entrypoint, *map(self.local, service.get("command", ()))]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                command, env=self.environment(name), stdout=log, stderr=log, cwd=self.folder, user=user
            )

    def wait_for(self, name):
        form, *words = map(self.local, self.compose["services"][name]["healthcheck"]["test"])
        check = ["sh", "-c", *words] if form == "CMD-SHELL" else words

        # As Docker sets them behind a proxy. Nothing listens on that port.
        proxied = dict.fromkeys(("HTTP_PROXY", "http_proxy"), self._absent_proxy)

        def healthy():
            with suppress(subprocess.TimeoutExpired):
                raise AssertionError(f"{name} ended with {self.processes[name].wait(0.3)}:\n{self.log(name)}")
            return (
                subprocess.run(check, env=self.environment(name) | proxied, capture_output=True).returncode
                == 0
            )

        wait_until(healthy, 400)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start_postgres(self):
        """What the image's entry point does on a first start."""
        settings, data = self.environment("postgres"), self.folder / "postgres"
        user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        data.mkdir()
        if user:
            shutil.chown(data, user)
        (password := self.folder / "password").write_text(settings["POSTGRES_PASSWORD"])
        options = [f"--username={settings['POSTGRES_USER']}", f"--pwfile={password}", "--auth=scram-sha-256"]
        initdb = ["initdb", "--no-sync", "--encoding=UTF8", *options, data]
        subprocess.run(initdb, env=settings, user=user, cwd=data, check=True, stdout=subprocess.DEVNULL)
        place = ["-D", data, "-k", "", "-h", "127.0.0.1", "-p", self.local("5432")]
        self.start("postgres", "postgres", *place, user=user)
        self.wait_for("postgres")
        self.as_owner("createdb", settings["POSTGRES_DB"])
        for script, _ in self._mounts("postgres"):
            self.as_owner("psql", "--set=ON_ERROR_STOP=1", f"--file={script}", settings["POSTGRES_DB"])

    def as_owner(self, *command):
        """Run one of Postgres's programs as the database's owner."""
        settings = self.environment("postgres")
        login = {"PGUSER": settings["POSTGRES_USER"], "PGPASSWORD": settings["POSTGRES_PASSWORD"]}
        place = {"PGHOST": "127.0.0.1", "PGPORT": self.local("5432")}
        subprocess.run(command, env=settings | login | place, check=True, stdout=subprocess.DEVNULL)

    def start_prometheus(self):
        for source, target in self._mounts("prometheus"):
            shutil.copytree(source, self.folder / target)
        config = self.folder / "etc/prometheus/prometheus.yml"
        config.write_text(self.local(config.read_text()).replace("15s", "1s"))
        (secrets := self.folder / "run/secrets").mkdir(parents=True)
        for name in self.compose["services"]["prometheus"]["secrets"]:
            (secrets / name).write_text(self.dotenv[self.compose["secrets"][name]["environment"]])
        self.start("prometheus", installed("prometheus"))

    def stop(self):
        for name, process in reversed(self.processes.items()):
            if process.poll() is None and name == "postgres":
                process.send_signal(signal.SIGINT)  # killed, it would leave its shared memory behind
            elif process.poll() is None:
                started = family(process.pid)
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(30)
                end_all(started)
            process.wait(60)

    def _mounts(self, name):
        mounts = (volume.split(":") for volume in self.compose["services"][name]["volumes"])
        return [
            (ROOT / source, target.lstrip("/")) for source, target, *_ in mounts if source.startswith(".")
        ]


@contextmanager
def compose_stack(**settings):
    """Postgres, the Ray head, one worker node, the API and Prometheus, all healthy."""
    installed("prometheus"), installed("wget")
    with tempfile.TemporaryDirectory(prefix="stack-", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        stack = Stack(Path(folder), settings)
        try:
            stack.start("ray-head")
            stack.start_postgres()
            stack.start_prometheus()
            stack.start("worker")
            stack.start("api")
            for name in stack.processes:
                stack.wait_for(name)
            yield stack
        finally:
            stack.stop()

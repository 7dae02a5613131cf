"""What can be told from the deployment's files. tests/acceptance/test_deployment.py runs them."""

import json
import re
import subprocess
import tomllib

import pytest
import typer
import yaml

from autoaxiom_api.cli import serve
from deploy.grafana.build import DASHBOARDS, FOLDER
from tests.support.commands import ROOT, installed
from tests.support.stack import COMPOSE, generate_secrets, interpolated
from tests.support.web import idle_app

DEPLOY = ROOT / "deploy"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
IMAGE = f"autoaxiom:{PROJECT['project']['version']}"
SERVICES = yaml.safe_load(COMPOSE.read_text())["services"]


def test_each_alert_fires_when_it_should_and_not_before():
    tests = DEPLOY / "prometheus/alerts.test.yml"
    done = subprocess.run([installed("promtool"), "test", "rules", tests], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    alerts = re.findall(r"alert: (\w+)", (DEPLOY / "prometheus/alerts.yml").read_text())
    assert set(alerts) == set(re.findall(r"alertname: (\w+)\n +exp_alerts", tests.read_text()))
    assert all(alert in (ROOT / "docs/operations.md").read_text() for alert in alerts)


def test_the_dashboards_are_built_from_their_source():
    written = {file.stem: json.loads(file.read_text()) for file in FOLDER.iterdir()}
    assert written == DASHBOARDS, "run: python -m deploy.grafana.build"


def test_secrets_are_private_different_and_kept(tmp_path):
    file = tmp_path / ".env"
    file.write_text("POSTGRES_PASSWORD=mine")
    secrets = generate_secrets(file)
    assert generate_secrets(file) == secrets and file.stat().st_mode & 0o777 == 0o600
    assert set(secrets) == set(re.findall(r"\$\{(\w+):\?", COMPOSE.read_text()))
    assert secrets.pop("POSTGRES_PASSWORD") == "mine"
    assert all(re.fullmatch("[0-9a-f]{64}", secret) for secret in secrets.values())
    assert len({*secrets.values(), *generate_secrets(tmp_path / "other").values()}) == 9


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_pinned_checked_and_closed(name):
    service = SERVICES[name]
    assert service["image"] == IMAGE or re.fullmatch(r"(?!autoaxiom)\S+:v?\d+\.\d+\S*", service["image"])
    assert service["healthcheck"]["test"] and service["restart"] == "unless-stopped"
    for variable, value in service.get("environment", {}).items():
        assert ":?" in value or not re.search("PASSWORD|TOKEN|URL", variable)
    ports = [interpolated(port, {}) for port in service.get("ports", ())]
    assert ports == {"api": ["127.0.0.1:8000:8000"], "grafana": ["127.0.0.1:3000:3000"]}.get(name, [])
    sources = [volume.partition(":")[0] for volume in service.get("volumes", ())]
    assert all((ROOT / source).exists() for source in sources if source.startswith("."))


def test_no_volume_is_shared_between_services():
    named = [volume.partition(":")[0] for each in SERVICES.values() for volume in each.get("volumes", ())]
    assert len(named) == len(set(named))


@pytest.mark.parametrize(
    ("listed", "stranger"), [({}, 200), ({"AUTOAXIOM_ALLOWED_HOSTS": "lab.example"}, 403)]
)
def test_prometheus_is_let_in_whatever_hosts_are_allowed(tmp_path, listed, stranger):
    hosts = interpolated(SERVICES["api"]["environment"]["AUTOAXIOM_ALLOWED_HOSTS"], listed)
    scraping = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"][0]
    (target,) = scraping["static_configs"][0]["targets"]
    with idle_app(host="0.0.0.0", home=tmp_path, api_token="t", allowed_hosts=hosts) as http:
        asked = [
            {"Host": host, "Authorization": "Bearer t"} for host in (target, "lab.example", "other.example")
        ]
        assert [http.get("/metrics", headers=headers).status_code for headers in asked] == [
            200,
            200,
            stranger,
        ]


def test_the_image_has_the_glibc_that_z3_needs_on_arm():
    glibc = {"bookworm": (2, 36), "trixie": (2, 41)}
    (release,) = re.findall(r"^FROM python:\S+-slim-(\w+)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    assert glibc[release] >= (2, 38)


def test_the_image_gets_all_of_the_wheel_and_is_not_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    copied = {
        name for line in re.findall(r"^COPY (.*) \S+$", dockerfile, re.MULTILINE) for name in line.split()
    }
    wheel = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    packages = [*wheel["packages"], *wheel["force-include"]]
    assert copied == {
        "pyproject.toml",
        "README.md",
        "LICENSE",
        *(each.partition("/")[0] for each in packages),
    }
    sent = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(sent) == {*copied, "requirements.lock"}
    assert int(re.findall(r"^USER (\d+)$", dockerfile, re.MULTILINE)[-1]) > 0


def test_kubernetes_runs_this_version_with_options_that_exist():
    folder = DEPLOY / "kubernetes"
    files = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    specs = {
        each["kind"]: each["spec"]
        for file in files
        for each in yaml.safe_load_all((folder / file).read_text())
    }
    cluster = specs["RayCluster"]
    for owner in (specs["Deployment"], cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        (container,) = owner["template"]["spec"]["containers"]
        program, name, *options = container["command"]
        app = typer.Typer()
        app.command()(getattr(serve, name))
        typer.main.get_command(app).make_context(name, options)  # parses them, and runs nothing
        assert (program, container["image"]) == ("autoaxiom", IMAGE)
        assert owner["template"]["spec"]["securityContext"]["runAsNonRoot"]

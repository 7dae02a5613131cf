"""The reference pages list what the product has, and no more."""

import re

from pydantic import TypeAdapter

from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom_api.cli.app import COMMANDS
from autoaxiom_api.settings import Settings
from autoaxiom_workers.cluster import RAY_DEFAULTS
from tests.support.commands import ROOT
from tests.support.web import idle_app


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `(\w+)` \| ?([^|]*?) \|", page("settings"), re.MULTILINE))
    fields = {
        field.validation_alias or f"AUTOAXIOM_{name.upper()}": field
        for settings in (Settings, ModelSettings)
        for name, field in settings.model_fields.items()
    }
    compose = dict(re.findall(r"\$\{(\w+):(?:-([^}]*))?", (ROOT / "docker-compose.yml").read_text()))
    sources = (file for folder in ("api", "workers", "services") for file in (ROOT / folder).rglob("*.py"))
    read = re.findall(r'(?:environ\.get|getenv)\("(\w+)"', "".join(f.read_text("utf-8") for f in sources))
    assert set(listed) == {*fields, *compose, *read, *RAY_DEFAULTS, "NUMBA_CACHE_DIR"}
    for name, field in fields.items():
        if isinstance(field.default, str | int | float):
            assert TypeAdapter(field.annotation).validate_python(listed[name]) == field.default, name
    assert (compose | RAY_DEFAULTS).items() <= listed.items()


def test_every_command_is_listed():
    assert [name for name in COMMANDS if not re.search(f"`{name}[ `]", page("commands"))] == []


def test_every_route_and_metric_is_listed(tmp_path):
    with idle_app(home=tmp_path) as http:
        paths, scraped = http.get("/openapi.json").json()["paths"], http.get("/metrics").text
    assert [path for path in paths if f"{path}`" not in page("rest")] == []
    metrics = {name for name in re.findall(r"# TYPE (autoaxiom_\w+)", scraped) if "_created" not in name}
    assert metrics == set(re.findall(r"`(autoaxiom_\w+)`", page("operations")))

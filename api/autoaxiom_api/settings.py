"""The service's settings, read from the environment."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from autoaxiom.errors import InputError


class Settings(BaseSettings):
    """Each field is read from `AUTOAXIOM_<NAME>`, except `ray_address`. An empty variable is unset."""

    model_config = SettingsConfigDict(
        env_prefix="AUTOAXIOM_", env_ignore_empty=True, populate_by_name=True, allow_inf_nan=False
    )

    home: Path = Field(
        default_factory=lambda: user_data_path("autoaxiom"), description="Holds the embedded database."
    )
    database_url: SecretStr | None = Field(None, description="A Postgres or SQLite URL.")
    api_token: SecretStr | None = Field(None, description="Required by the server, and sent by the commands.")
    allowed_hosts: str = Field("", description="Names that the server answers to, with commas between.")
    url: str | None = Field(None, description="The server that the commands talk to.")
    ray_address: str | None = Field(
        None, validation_alias="RAY_ADDRESS", description="HOST:PORT of a Ray head. Unset starts a local Ray."
    )
    workers: int | None = Field(None, ge=1, le=1024, description="Local workers. Unset is one for each core.")
    max_running: int = Field(32, ge=1, le=1024, description="Experiments that one controller runs at once.")
    max_queued: int = Field(2000, ge=1, description="Waiting experiments. More are refused.")
    max_dataset_mb: int = Field(64, ge=1, le=900, description="The largest data set that can be uploaded.")
    task_seconds: float = Field(3600, gt=0, le=30 * 86_400, description="A task is ended after this long.")
    task_mb: int = Field(4096, ge=64, description="The memory that a task may take, on Linux.")
    max_hours: float = Field(
        100, gt=0, description="A simulation or a round that would take one worker longer is refused."
    )
    retention_days: float | None = Field(
        None, gt=0, le=36_500, description="A server deletes what is older. Unset keeps everything."
    )
    plants: str = Field(
        "",
        description="The outside plants that requests may run, such as "
        "`gymnasium:CartPole-v1,fmu:/srv/a.fmu`.",
    )
    lease_seconds: float = Field(
        10, ge=1, le=3600, description="A silent controller's experiments are taken over after this long."
    )

    # Whether whoever submits an experiment is this process's own user. No variable can set it.
    serves_its_own_user: ClassVar[bool] = False

    @field_validator("plants")
    @classmethod
    def _check_plants(cls, text: str) -> str:
        if text:
            from autoaxiom.plants.grants import parse_listed

            parse_listed(text)
        return text

    @property
    def token(self) -> str | None:
        """Without the line break that a token read from a file ends in."""
        return (self.api_token.get_secret_value().strip() or None) if self.api_token else None

    @property
    def database(self) -> str:
        """The database's URL: the one set, or else the embedded database's."""
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.home.expanduser().absolute() / 'autoaxiom.db'}"


class CommandSettings(Settings):
    """For a command that runs its own user's experiments, which may therefore run that user's plants."""

    serves_its_own_user: ClassVar[bool] = True


def load_settings(kind: type[Settings] = Settings, /, **overrides: Any) -> Settings:
    """Read the settings. A bad one is an `InputError` that names its variable."""
    try:
        return kind(**overrides)
    except ValidationError as error:
        faults = (f"AUTOAXIOM_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InputError("; ".join(faults)) from None

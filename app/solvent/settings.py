"""Settings, read from the environment."""

from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from solvent.errors import InputError, NotFoundError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SOLVENT_", env_ignore_empty=True, validate_by_name=True, frozen=True
    )

    home: Path = Path(".solvent")
    database_url: str | None = Field(None, repr=False)
    mlflow_tracking_uri: str | None = Field(
        None, validation_alias="MLFLOW_TRACKING_URI", repr=False
    )
    mlflow_registry_uri: str | None = Field(
        None, validation_alias="MLFLOW_REGISTRY_URI", repr=False
    )
    api_key: SecretStr | None = Field(None, min_length=24)
    seal_secret: SecretStr | None = Field(None, min_length=24)
    require_approval: bool = False
    max_unpacked_mb: int = Field(1024, ge=1)
    poll_seconds: float = Field(2.0, gt=0)
    store_timeout: float = Field(10.0, gt=0)
    read_timeout: float = Field(60.0, gt=0)
    max_requests: int = Field(256, ge=1)
    max_uploads: int = Field(8, ge=1)
    access_log: bool = True

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:  # its own message would show a password
            raise InputError.from_validation(error, "A SOLVENT_ variable is not valid") from None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def tracking_uri(self) -> str:
        return self.mlflow_tracking_uri or f"sqlite:///{self.home / 'mlflow.db'}"

    @property
    def registry_uri(self) -> str:
        return self.mlflow_registry_uri or self.tracking_uri

    @classmethod
    def existing(cls) -> "Settings":
        """For a command that creates nothing, and so must not take a typo for an empty store."""
        settings = cls()
        scheme, _, file = (settings.database_url or "").partition(":///")
        if scheme == "sqlite" and not Path(file.partition("?")[0]).exists():
            raise NotFoundError(f"There is no database at {file}. Check SOLVENT_DATABASE_URL.")
        stores = (settings.home / "solvent.db", settings.home / "mlflow.db")
        if settings.database_url is None and not any(map(Path.exists, stores)):
            raise NotFoundError(
                f"There is no Solvent home at {settings.home}. Set SOLVENT_HOME to yours, "
                "or begin one with `solvent train`."
            )
        return settings

    def folder(self, name: str = "") -> Path:
        """A folder of the home, which only its owner can enter: it holds borrowers' data."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(parents=True, exist_ok=True)
        return self.home / name

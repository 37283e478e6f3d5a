"""Where state lives, read from the environment."""

from pathlib import Path

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SOLVENT_", env_ignore_empty=True, validate_by_name=True, frozen=True
    )

    home: Path = Path(".solvent")
    mlflow_tracking_uri: str | None = Field(None, validation_alias="MLFLOW_TRACKING_URI")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def tracking_uri(self) -> str:
        return self.mlflow_tracking_uri or f"sqlite:///{self.home / 'mlflow.db'}"

    def folder(self, name: str = "") -> Path:
        """A folder of the home, which only its owner can enter: it holds borrowers' data."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(parents=True, exist_ok=True)
        return self.home / name

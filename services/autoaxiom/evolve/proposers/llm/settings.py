"""Which model answers, where, and at what price. These come from the environment, never from a request."""

from __future__ import annotations

from typing import NamedTuple

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from autoaxiom.errors import InputError

_PREFIX = "AUTOAXIOM_"


class Prices(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    cached: float
    output: float


DEFAULT_MODEL = "gpt-6.1-sol"
# List prices at the standard tier, for prompts of up to 272,000 tokens.
PRICES = {
    "gpt-6.1-sol": Prices(2.0, 0.1, 10.0),
    "gpt-6.1-terra": Prices(1.0, 0.05, 5.0),
    "gpt-6-sol": Prices(2.0, 0.2, 10.0),
    "gpt-6-luna": Prices(0.1, 0.01, 0.5),
    "gpt-4o": Prices(2.5, 1.25, 10.0),
}
_GUESSED_PRICES = Prices(2.5, 1.25, 10.0)


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL", pattern="^https?://")
    model: str = DEFAULT_MODEL
    model_radical: str | None = None
    model_guardian: str | None = None
    model_consensus: str | None = None
    llm_temperature: float = Field(default=0.9, ge=0, le=2)
    llm_context: int = Field(default=32_768, ge=1024)
    llm_reply_tokens: int = Field(default=8192, ge=16)
    llm_timeout: float = Field(default=120, gt=0)
    llm_attempts: int = Field(default=5, ge=1, le=20)
    llm_constrained: bool = False
    # These take the place of the list prices, in every role.
    price_input: float | None = Field(default=None, ge=0)
    price_cached: float | None = Field(default=None, ge=0)
    price_output: float | None = Field(default=None, ge=0)

    @classmethod
    def from_environment(cls, *, calling: bool = True) -> ModelSettings:
        """Without `calling`, only the prices are wanted, and no key is needed."""
        try:
            settings = cls()
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(
                f"{name if name.isupper() else _PREFIX + name.upper()}: {first['msg']}"
            ) from None
        if calling and settings.api_key is None and settings.base_url is None:
            raise InputError(
                "the llm proposer needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server; "
                "the search proposer needs neither"
            )
        return settings

    def model_for(self, role: str) -> str:
        return getattr(self, f"model_{role}") or self.model

    @property
    def reply_tokens(self) -> int:
        """A reply may take a quarter of the context."""
        return min(self.llm_reply_tokens, self.llm_context // 4)

    def knows_prices(self, model: str) -> bool:
        return model in PRICES or None not in (self.price_input, self.price_output)

    def price(self, model: str, prompt: int, completion: int, cached: int = 0) -> float:
        given = self.price_input, self.price_cached, self.price_output
        listed = PRICES.get(model, _GUESSED_PRICES)
        prices = Prices(*(usual if own is None else own for own, usual in zip(given, listed, strict=True)))
        return ((prompt - cached) * prices.input + cached * prices.cached + completion * prices.output) / 1e6

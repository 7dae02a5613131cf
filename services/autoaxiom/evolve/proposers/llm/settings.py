"""Which model answers, where, and at what price. These come from the environment, never from a request."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from autoaxiom.errors import InputError
from autoaxiom.evolve.proposers.llm.prices import (
    CACHE_WRITE_PREMIUM,
    PRICES,
    PROMPT_TOKENS,
    REPLY_TOKENS,
    Prices,
    Usage,
)

_PREFIX = "AUTOAXIOM_"
DEFAULT_MODEL = "gpt-6.1-sol"
SET_PRICES = "set AUTOAXIOM_PRICE_INPUT and AUTOAXIOM_PRICE_OUTPUT"


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL", pattern="^https?://")
    model: str = DEFAULT_MODEL
    model_radical: str | None = None
    model_guardian: str | None = None
    model_consensus: str | None = None
    llm_temperature: float = Field(default=0.9, ge=0, le=2)
    llm_reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    llm_context: int = Field(default=32_768, ge=1024)
    llm_reply_tokens: int = Field(default=8192, ge=16)
    llm_timeout: float = Field(default=120, gt=0)
    llm_attempts: int = Field(default=5, ge=1, le=20)
    llm_constrained: bool = False
    # These take the place of the list prices, in every role.
    price_input: float | None = Field(default=None, ge=0)
    price_cached: float | None = Field(default=None, ge=0)
    price_cache_write: float | None = Field(default=None, ge=0)
    price_output: float | None = Field(default=None, ge=0)

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value() if key else ""
        if "\n" in text or "\r" in text:
            raise ValueError("the key holds a newline, which no request can carry: set it again without")
        if not (text.isascii() and text.isprintable()) or text != text.strip():
            raise ValueError("the key holds a space or a character that no request can carry")
        return key

    @classmethod
    def from_environment(cls, *, calling: bool = True) -> ModelSettings:
        """Without `calling`, only the prices are wanted, and no key is needed."""
        try:
            settings = cls()
        except ValidationError as error:
            first = error.errors()[0]
            name, fault = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
            raise InputError(f"{name if name.isupper() else _PREFIX + name.upper()}: {fault}") from None
        if calling and settings.api_key is None and settings.base_url is None:
            raise InputError(
                "a language model needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server; "
                "the search proposer needs neither"
            )
        return settings

    def model_for(self, role: str) -> str:
        """A repair is the guardian's work."""
        return getattr(self, f"model_{'guardian' if role == 'repair' else role}") or self.model

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(map(self.model_for, ("radical", "guardian", "consensus"))))

    @property
    def reply_tokens(self) -> int:
        """A reply may take a quarter of the context, until one is cut off."""
        return min(self.llm_reply_tokens, self.llm_context // 4)

    def prices(self, model: str) -> Prices | None:
        """None if they are neither listed nor set."""
        usual = PRICES.get(model)
        if self.price_input is not None and (usual or self.price_output is not None):
            own = self.price_input
            cached, output = (min(usual.cached, own), usual.output) if usual else (own, 0.0)
            usual = Prices(own, cached, CACHE_WRITE_PREMIUM * own, output)
        given = {name: getattr(self, f"price_{name}") for name in Prices._fields}
        return usual and usual._replace(**{name: own for name, own in given.items() if own is not None})

    def usual_price(self) -> float | None:
        """About what a call to the dearest of the models costs. None if one has no prices."""
        known = list(filter(None, map(self.prices, self.models)))
        if len(known) < len(self.models):
            return None
        return max(prices.of(Usage(PROMPT_TOKENS, REPLY_TOKENS)) for prices in known)

    def require_prices(self) -> None:
        """A cap in dollars is only as hard as the prices are right."""
        for model in self.models:
            if self.prices(model) is None:
                raise InputError(
                    f"the prices of {model} are not known, so no cap in dollars (--max-usd) could be kept: "
                    f"{SET_PRICES}, or cap its tokens (--max-tokens)"
                )

"""Calling a model: once for each question, within a cap, with one layer of retries."""

from __future__ import annotations

import asyncio
import json
import time
from dataclasses import dataclass
from typing import Any

import openai
from openai.types.chat import ChatCompletion
from pydantic import BaseModel

from autoaxiom.errors import ModelError
from autoaxiom.evolve.proposers.llm.prompts import Messages, estimate_tokens, size_in_bytes
from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom.evolve.runner import Replies

_LONGEST_WAIT = 60.0


class Reply(BaseModel):
    """What is stored of one call. A call that the cap forbade is stored too, so that it replays."""

    model: str
    role: str = ""
    text: str = ""
    refusal: str | None = None
    cut_off: bool = False
    capped: bool = False
    tokens: int = 0
    usd: float = 0.0
    seconds: float = 0.0
    notes: list[str] = []


@dataclass
class Allowance:
    """What is left of the caps."""

    tokens: int
    usd: float

    def add(self, tokens: int, usd: float) -> None:
        self.tokens += tokens
        self.usd += usd


class _TransientError(Exception):
    def __init__(self, reason: str, *, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Client:
    """Answers from the stored replies where it can. Without settings, it can only replay."""

    def __init__(self, settings: ModelSettings | None, store: Replies, allowance: Allowance) -> None:
        self._settings, self._store, self._allowance = settings, store, allowance
        self._refused: set[tuple[str, str]] = set()
        self.replies: list[Reply] = []

    async def ask(self, key: str, role: str, messages: Messages, schema: dict[str, Any]) -> Reply:
        if (stored := self._store.get(key)) is not None:
            reply = Reply.model_validate(stored)
            self._allowance.add(-reply.tokens, -reply.usd)
        elif self._settings is None:
            raise ModelError(f"the stored run has no reply for {key}, and no model is set")
        else:
            reply = await self._call(self._settings, self._settings.model_for(role), messages, schema)
            reply.role = role
            self._store.put(key, reply.model_dump())
        self.replies.append(reply)
        return reply

    async def _call(
        self, settings: ModelSettings, model: str, messages: Messages, schema: dict[str, Any]
    ) -> Reply:
        # No tokenizer makes more tokens than there are bytes.
        prompt = size_in_bytes(messages) + len(json.dumps(schema)) * settings.llm_constrained
        tokens, usd = prompt + settings.reply_tokens, settings.price(model, prompt, settings.reply_tokens)
        started = time.perf_counter()
        for attempt in range(1, settings.llm_attempts + 1):
            if tokens > self._allowance.tokens or usd > self._allowance.usd:
                return Reply(model=model, capped=True)
            self._allowance.add(-tokens, -usd)
            try:
                async with asyncio.timeout(settings.llm_timeout):
                    completion = await self._complete(settings, model, messages, schema)
            except TimeoutError:
                # The server may bill a call that we gave up on, so its reservation stands.
                failure = _TransientError(f"no answer within {settings.llm_timeout:g} s", wait=0)
            except _TransientError as error:
                self._allowance.add(tokens, usd)
                failure = error
            else:
                reply = self._read(settings, model, messages, completion)
                self._allowance.add(tokens - reply.tokens, usd - reply.usd)
                return reply.model_copy(update={"seconds": time.perf_counter() - started})
            if attempt < settings.llm_attempts:
                await asyncio.sleep(
                    min(2.0**attempt / 4 if failure.wait is None else failure.wait, _LONGEST_WAIT)
                )
        raise ModelError(
            f"the model {model} failed {settings.llm_attempts} times, last with: {failure}. "
            "Resume the experiment once it is back: no stored reply is paid for again"
        )

    async def _complete(
        self, settings: ModelSettings, model: str, messages: Messages, schema: dict[str, Any]
    ) -> ChatCompletion:
        # Ollama ignores max_completion_tokens, so it is sent only where max_tokens is refused.
        limit = "max_completion_tokens" if (model, "max_tokens") in self._refused else "max_tokens"
        request: dict[str, Any] = {"model": model, "messages": messages, limit: settings.reply_tokens}
        if (model, "temperature") not in self._refused:
            request["temperature"] = settings.llm_temperature
        if settings.llm_constrained:
            shape = {"name": "law", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        key = settings.api_key.get_secret_value() if settings.api_key else "no-key-is-set"
        try:
            async with openai.AsyncOpenAI(
                api_key=key, base_url=settings.base_url, max_retries=0, timeout=None
            ) as client:
                completion = await client.chat.completions.create(**request)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            # The server's own message may quote the key.
            raise ModelError(
                f"the endpoint refused the key ({error.status_code}): check OPENAI_API_KEY"
            ) from None
        except openai.APIStatusError as error:
            reason = f"HTTP {error.status_code}: {error.message.replace(key, '***')[:300]}"
            if error.code == "insufficient_quota":
                raise ModelError("the account behind OPENAI_API_KEY has no quota left") from None
            if error.status_code in (408, 409, 429) or error.status_code >= 500:
                wait = error.response.headers.get("retry-after", "")
                raise _TransientError(reason, wait=float(wait) if wait.isdecimal() else None) from None
            for name in ("max_tokens", "temperature"):
                if name in request and (error.param == name or name in error.message):
                    self._refused.add((model, name))
                    return await self._complete(settings, model, messages, schema)
            raise ModelError(f"the endpoint refused a request for {model}: {reason}") from None
        except openai.APIConnectionError:
            raise _TransientError("no connection (check OPENAI_BASE_URL)") from None
        except json.JSONDecodeError:
            raise _TransientError("an answer that is not JSON") from None
        if not isinstance(completion, ChatCompletion) or not completion.choices:
            raise _TransientError("an answer without choices")
        return completion

    def _read(
        self, settings: ModelSettings, model: str, messages: Messages, completion: ChatCompletion
    ) -> Reply:
        choice, usage = completion.choices[0], completion.usage
        text = choice.message.content or ""
        notes = []
        if (model, "temperature") in self._refused:
            notes.append(f"{model} refused a temperature, so it ran at its own.")
        if not settings.knows_prices(model):
            notes.append(
                f"The prices of {model} are not known, so its dollars and their cap are a guess: "
                "set AUTOAXIOM_PRICE_INPUT and AUTOAXIOM_PRICE_OUTPUT."
            )
        if usage is None:
            prompt, written, cached = estimate_tokens(messages), estimate_tokens([{"content": text}]), 0
            notes.append(f"{model} reported no usage, so its tokens and dollars are estimates.")
        else:
            prompt, written = usage.prompt_tokens, usage.completion_tokens
            cached = (usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens) or 0
            if prompt < size_in_bytes(messages) / 8:
                notes.append(f"{model} read only part of a prompt: set AUTOAXIOM_LLM_CONTEXT to its context.")
        return Reply(
            # A local server answers with the model that it has loaded, whatever was asked for.
            model=str(completion.model or model)[:200],
            text=text,
            refusal=choice.message.refusal,
            cut_off=choice.finish_reason == "length",
            tokens=prompt + written,
            usd=settings.price(model, prompt, written, cached),
            notes=notes,
        )

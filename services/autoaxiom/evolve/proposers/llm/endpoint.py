"""One request to a server that speaks OpenAI's chat completions, and what its answer or its error means."""

from __future__ import annotations

import os
import re
import ssl
from dataclasses import dataclass, field
from typing import Any

import openai

from autoaxiom.errors import ModelError
from autoaxiom.evolve.proposers.llm.messages import Messages, estimate_tokens, readable_text, size_in_bytes
from autoaxiom.evolve.proposers.llm.prices import Usage
from autoaxiom.evolve.proposers.llm.settings import ModelSettings

_OUT_OF_FUNDS = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_\w+|\w+_spend_limit_exceeded"
)
# A reasoning model that spends its whole limit on thought may answer with a 400.
_EXHAUSTED = re.compile(r"output limit was reached|could not finish the message", re.IGNORECASE)
_LIMIT_TOO_LARGE = re.compile(r"too large|at most|maximum context", re.IGNORECASE)
_OPTIONAL = {"temperature": "a temperature", "reasoning_effort": "the reasoning effort"}
# Tokenizers make a token of 2.5 to 4 bytes of our prompts. Beyond this, a third or more went unread.
_MOST_BYTES_PER_TOKEN = 5.5
# A model that was cut off once thinks at length, so its later calls get this much more room too.
_MORE_ROOM = 2


class TransientError(Exception):
    def __init__(self, reason: str, *, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


@dataclass(frozen=True)
class Completion:
    model: str
    text: str
    usage: Usage
    cut_off: bool = False
    refusal: str | None = None
    notes: list[str] = field(default_factory=list)


class Endpoint:
    """It remembers, for the whole study, what each model refuses and how much room its replies need."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._key = settings.api_key.get_secret_value() if settings.api_key else "no-key-is-set"
        self._refused: set[tuple[str, str]] = set()
        self._room: dict[str, int] = {}

    def limit(self, model: str, messages: Messages) -> int:
        """The most tokens that the reply may take."""
        usual, left = self.settings.reply_tokens, self.settings.llm_context - estimate_tokens(messages)
        if (model, "more room") in self._refused:
            return usual
        return max(usual, min(self._room.get(model, usual), left))

    def widen(self, model: str, exhausted: int) -> None:
        self._room[model] = max(self._room.get(model, 0), _MORE_ROOM * exhausted)

    async def complete(
        self, model: str, messages: Messages, schema: dict[str, Any], limit: int
    ) -> Completion:
        request = self._request(model, messages, schema, limit)
        try:
            async with self._client() as client:
                response = await client.chat.completions.with_raw_response.create(**request)
                body = response.http_response.json()
        except openai.APIStatusError as error:
            if error.status_code == 400 and _EXHAUSTED.search(error.message):
                note = (
                    f"{model} ran out of room with an error, so that call's tokens and dollars are estimates."
                )
                return Completion(
                    model, "", Usage(estimate_tokens(messages), limit), cut_off=True, notes=[note]
                )
            self._adapt(model, request, error, limit)
            return await self.complete(model, messages, schema, min(limit, self.limit(model, messages)))
        except openai.APIConnectionError as error:
            raise _unreachable(error) from None
        except ValueError:
            raise TransientError("an answer that is not JSON") from None
        return self._read(model, messages, limit, _object(body))

    def _request(self, model: str, messages: Messages, schema: dict[str, Any], limit: int) -> dict[str, Any]:
        settings = self.settings
        # Ollama ignores max_completion_tokens, so it is sent only where max_tokens is refused.
        name = "max_completion_tokens" if (model, "max_tokens") in self._refused else "max_tokens"
        request: dict[str, Any] = {"model": model, "messages": messages, name: limit}
        for option in _OPTIONAL:
            if (value := getattr(settings, f"llm_{option}")) is not None and (
                model,
                option,
            ) not in self._refused:
                request[option] = value
        if settings.llm_constrained:
            shape = {"name": "law", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        return request

    def _client(self) -> openai.AsyncOpenAI:
        try:
            return openai.AsyncOpenAI(
                api_key=self._key, base_url=self.settings.base_url, max_retries=0, timeout=None
            )
        except (ImportError, ValueError):
            # The error itself may quote a proxy's password.
            if socks := [name for name in _proxies() if os.environ[name].lower().startswith("socks")]:
                raise ModelError(
                    f"{socks[0]} names a SOCKS proxy, which needs the package socksio and a socks5:// "
                    "address: install it, or use an HTTP proxy"
                ) from None
            raise ModelError(
                f"no client can be made of {', '.join(['OPENAI_BASE_URL', *_proxies()])}"
            ) from None

    def _adapt(self, model: str, request: dict[str, Any], error: openai.APIStatusError, limit: int) -> None:
        """Learn what to leave out of the request, or else raise."""
        status = error.status_code
        reason = f"HTTP {status}: {readable_text(error.message.replace(self._key, '***'), 300)}"
        causes = [str(cause) for cause in (error.code, error.type) if _OUT_OF_FUNDS.fullmatch(str(cause))]
        if causes or status == 402:
            cause = causes[0] if causes else "HTTP 402"
            raise ModelError(f"the account behind OPENAI_API_KEY has no quota left ({cause})") from None
        if status == 401:  # the server's own message may quote the key
            raise ModelError("the endpoint refused the key (401): check OPENAI_API_KEY") from None
        if status == 403:
            raise ModelError(
                f"the endpoint denied access to the model {model}: check AUTOAXIOM_MODEL, and which models "
                f"the account may use. It said: {reason}"
            ) from None
        if status in (408, 409, 429) or status >= 500:
            wait = error.response.headers.get("retry-after", "")
            raise TransientError(reason, wait=float(wait) if wait.isdecimal() else None) from None
        sent = [name for name in ("max_tokens", *_OPTIONAL) if name in request]
        named = [name for name in sent if name == error.param] or [n for n in sent if n in error.message]
        if limit > self.settings.reply_tokens and _LIMIT_TOO_LARGE.search(error.message):
            named = ["more room"]
        if not named:
            raise ModelError(f"the endpoint refused a request for {model}: {reason}") from None
        self._refused.add((model, named[0]))

    def _read(self, model: str, messages: Messages, limit: int, body: dict[str, Any]) -> Completion:
        """Servers differ in what they leave out. A paid reply is kept, whatever is missing."""
        if not (choices := body.get("choices")) or not isinstance(choices, list):
            raise TransientError("an answer without choices")
        choice = _object(choices[0])
        message, cut_off = _object(choice.get("message")), choice.get("finish_reason") == "length"
        text, reported = _text(message.get("content")), _object(body.get("usage"))
        notes = [
            f"{model} refused {what}, so it ran at its own."
            for option, what in _OPTIONAL.items()
            if (model, option) in self._refused
        ]
        prompt, reply = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
        if not prompt or (text and not reply):
            notes.append(f"{model} reported no usage, so its tokens and dollars are estimates.")
        elif prompt < size_in_bytes(messages) / _MOST_BYTES_PER_TOKEN:
            notes.append(f"{model} read only part of a prompt: set AUTOAXIOM_LLM_CONTEXT to its context.")
        prompt = prompt or estimate_tokens(messages)
        # Some servers count their reasoning in the total alone.
        reply = max(reply, _count(reported, "total_tokens") - prompt)
        reply = reply or (limit if cut_off else estimate_tokens([{"content": text}]))
        details = _object(reported.get("prompt_tokens_details"))
        cached = min(_count(details, "cached_tokens"), prompt)
        return Completion(
            # A local server answers with the model that it has loaded, whatever was asked for.
            model=readable_text(str(body.get("model") or model), 200),
            text=text,
            usage=Usage(prompt, reply, cached, min(_count(details, "cache_write_tokens"), prompt - cached)),
            cut_off=cut_off,
            refusal=_text(message.get("refusal")) or None,
            notes=notes,
        )


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(usage: dict[str, Any], name: str) -> int:
    value = usage.get(name)
    return int(value) if isinstance(value, int | float) and 0 < value < 1e9 else 0


def _text(content: Any) -> str:
    """Content may come as a list of parts, among them the model's thoughts."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    if isinstance(content, dict):
        return _text(content.get("text")) if content.get("type") in (None, "text", "output_text") else ""
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _proxies() -> list[str]:
    return [name for name in os.environ if name.lower() in ("all_proxy", "http_proxy", "https_proxy")]


def _unreachable(error: BaseException) -> Exception:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return ModelError(
                f"the endpoint's certificate is not trusted ({getattr(cause, 'verify_message', cause)}): "
                "add its authority to the system's certificates, or name that file in SSL_CERT_FILE"
            )
        cause = cause.__cause__ or cause.__context__
    return TransientError(f"no connection (check {', '.join(['OPENAI_BASE_URL', *_proxies()])})")

"""A scripted server that speaks the chat completions protocol. It is not a model."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def says(content, *, finish="stop", refusal=None, usage=(900, 20), model=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    counts = usage
    if isinstance(usage, tuple):
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    choices = [{"index": 0, "finish_reason": finish, "message": message}]
    body = {"id": "c", "object": "chat.completion", "created": 0, "choices": choices, "usage": counts}
    return Answer(body | {"model": model})


def proposes(law, reason="It follows the level.", operator="OP_TRANSFORM"):
    return says(json.dumps({"reason": reason, "operator": operator, "law": law}))


def fails(status, message="failed", **fields):
    return Answer({"error": {"message": message, **fields}}, status, {"Retry-After": "0"})


def role_of(request):
    return re.search(r"^You are the (\w+) agent", request["messages"][1]["content"], re.MULTILINE)[1]


def prompt_of(request):
    return "\n".join(message["content"] for message in request["messages"])


@contextmanager
def scripted_model(*script, tls=None):
    """Answers in turn and repeats the last. An answer may be a function of the request.

    The server has `url`, and `requests`: the bodies received. `tls` is an `ssl.SSLContext`.
    """
    lock, closing = threading.Lock(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                answer = script[min(len(server.requests), len(script) - 1)]
                server.requests.append(request)
            answer = answer(request) if callable(answer) else answer
            if answer is HANG:
                closing.wait(120)
                return
            body = json.dumps(answer.body).encode()
            with suppress(ConnectionError):
                self.send_response(answer.status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(body),
                    **answer.headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.url = [], f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/v1"
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
    thread.start()
    try:
        yield server
    finally:
        closing.set()
        server.shutdown()
        server.server_close()
        thread.join()

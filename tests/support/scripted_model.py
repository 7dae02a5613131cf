"""A scripted server that speaks the chat completions protocol. It is not a model."""

import json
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
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    choices = [{"index": 0, "finish_reason": finish, "message": message}]
    body = {"id": "c", "object": "chat.completion", "created": 0, "choices": choices, "usage": counts}
    return Answer(body | {"model": model})


def proposes(law, operator="OP_TRANSFORM"):
    return says(json.dumps({"operator": operator, "law": law}))


def fails(status, message="failed", *, code=None, param=None):
    return Answer({"error": {"message": message, "code": code, "param": param}}, status, {"Retry-After": "0"})


def role_of(request):
    opening = request["messages"][0]["content"]
    return {"design": "radical", "review": "guardian", "settle": "consensus"}[opening.split()[1]]


@contextmanager
def scripted_model(*script):
    """Answers in turn and repeats the last. An answer may be a function of the request.

    The server has `url`, and `requests`: the bodies received.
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
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
    thread.start()
    try:
        yield server
    finally:
        closing.set()
        server.shutdown()
        server.server_close()
        thread.join()

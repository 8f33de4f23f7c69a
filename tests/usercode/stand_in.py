"""A stand-in for an OpenAI-compatible server, on 127.0.0.1."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}


def reader(body):
    """Answer a one-hop question from the facts in its prompt."""
    prompt = body["messages"][-1]["content"] if "messages" in body else body["prompt"]
    topic, relation = re.findall(r'"(\w+)" (\w+) what', prompt)[-1]
    forwards = {"feeds": "eats", "serves": "owns", "dodges": "hits"}.get(relation)
    pattern = rf"^(\w+) {forwards} {topic}\.$" if forwards else rf"^{topic} {relation} (\w+)\.$"
    return completion(", ".join(re.findall(pattern, prompt, re.MULTILINE)) or "I cannot say.")


class StandIn(ThreadingHTTPServer):
    """`respond` takes a request's body, and returns a status, a reply and any headers."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.respond = f"http://127.0.0.1:{self.server_port}/v1", reader
        self.requests, self.open, self.most_open, self.lock = [], 0, 0, threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that has timed out is gone."""

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            server.requests.append((self.path, {name.lower(): value for name, value in self.headers.items()}, body))
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        status, reply, *headers = server.respond(body)
        with server.lock:
            server.open -= 1
        self.send_response(status)
        for name, value in [("content-type", "application/json"), ("retry-after-ms", "1"), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *arguments):
        pass

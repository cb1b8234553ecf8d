"""A double of Cloud Storage's JSON API, for the real clients: gcsfs and TensorStore.

`python bucket_server.py FOLDER PORT` keeps each object as a file, under its quoted name. It has
whole-object writes, generations, listing and deletion, and nothing else: a copy, a compose or a
move is refused and noted in `FOLDER/refused`. Deletions in a batch are noted in `FOLDER/batched`.
The bucket `read-only` forbids writes, and `silent` never answers.
"""

import itertools
import json
import re
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

BUCKETS = ("ours", "read-only", "silent")
ROUTE = re.compile(r"(/upload|/download)?/storage/v1/b/([^/]+)(/o)?(?:/([^/]+))?")

lock, counter = threading.Lock(), itertools.count(1)
objects, uploads = {}, {}  # name: (generation, data); id: (name, data so far)


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle_request(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        path = url.path.removeprefix("/storage.googleapis.com")
        if path == "/batch/storage/v1":
            return self.batch(body.decode())
        route, self.query = ROUTE.fullmatch(path), dict(parse_qsl(url.query))
        if not route or self.command == "PATCH":
            with (folder / "refused").open("a") as file:
                print(self.command, self.path, file=file)
            return self.fail(400, "not supported")
        self.bucket, name = route[2], unquote(route[4] or self.query.get("name", ""))
        if self.bucket == "silent":
            threading.Event().wait()
        if self.bucket not in BUCKETS:
            return self.fail(404, "The specified bucket does not exist.")
        if self.bucket == "read-only" and self.command != "GET":
            return self.fail(403, "The caller does not have storage.objects.create access.")
        with lock:
            return self.dispatch(route, f"{self.bucket}/{name}", body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_request

    def dispatch(self, route, name, body):
        generation = str(objects.get(name, [0])[0])
        if self.query.get("ifGenerationMatch", generation) != generation:
            return self.fail(412, "conditionNotMet")
        if route[1] == "/upload":
            return self.upload(name, body)
        if not route[4]:
            return self.reply(200, self.listing() if route[3] else {"name": self.bucket})
        if name not in objects:
            return self.fail(404, "No such object")
        if self.query.get("ifGenerationNotMatch") == generation:
            return self.reply(304)
        if self.command == "DELETE":
            delete(name)
            return self.reply(204)
        if self.query.get("alt") != "media":
            return self.reply(200, describe(name))
        data, headers = objects[name][1], {"x-goog-generation": generation}
        if not self.headers["Range"]:
            return self.reply(200, data, headers)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        part = range(len(data))[slice(int(first), int(last or len(data)) + 1)]
        headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{len(data)}"
        return self.reply(206, data[part.start : part.stop], headers)

    def batch(self, body):
        """Each deletion has a status of its own, in one part of the reply."""
        parts = []
        with lock, (folder / "batched").open("a") as file:
            for route in map(ROUTE.fullmatch, re.findall(r"^DELETE ([^?\s]+)", body, re.M)):
                print(name := f"{route[2]}/{unquote(route[4])}", file=file)
                if name in objects:
                    delete(name)
                    answer = "204 No Content\r\n\r\n"
                else:
                    error = {"error": {"code": 404, "message": f"No such object: {name}"}}
                    answer = f"404 Not Found\r\n\r\n{json.dumps(error)}"
                parts.append(f"Content-Type: application/http\r\n\r\nHTTP/1.1 {answer}")
        text = "".join(f"--batch_0\r\n{part}\r\n" for part in parts) + "--batch_0--\r\n"
        self.reply(200, text.encode(), {"Content-Type": "multipart/mixed; boundary=batch_0"})

    def upload(self, name, body):
        if "upload_id" in self.query:
            name, parts = uploads[self.query["upload_id"]]
            parts += body
            if self.headers["Content-Range"].endswith("/*"):
                return self.reply(308, headers={"Range": f"bytes=0-{len(parts) - 1}"})
            body = bytes(parts)
        elif self.query["uploadType"] == "resumable":
            uploads[number := str(next(counter))] = name, bytearray()
            url = f"http://{self.headers['Host']}/upload/storage/v1/b/{self.bucket}/o"
            return self.reply(200, headers={"Location": f"{url}?upload_id={number}"})
        elif self.query["uploadType"] == "multipart":
            _, metadata, content, _ = body.split(b"--==0==")
            metadata = json.loads(metadata.partition(b"\n\n")[2])
            name = f"{self.bucket}/{metadata['name']}"
            body = content.partition(b"\n\n")[2][:-1]
        objects[name] = next(counter), body
        (folder / "incoming").write_bytes(body)
        (folder / "incoming").replace(folder / quote(name, ""))
        return self.reply(200, describe(name))

    def listing(self):
        prefix = f"{self.bucket}/{self.query.get('prefix', '')}"
        names = sorted(name for name in objects if name.startswith(prefix))
        deeper = {n for n in names if "delimiter" in self.query and "/" in n[len(prefix) :]}
        folders = {n[len(self.bucket) + 1 : n.index("/", len(prefix)) + 1] for n in deeper}
        found = {"items": [describe(n) for n in names if n not in deeper], "prefixes": [*folders]}
        return {"kind": "storage#objects"} | {key: x for key, x in found.items() if x}

    def fail(self, code, message):
        self.reply(code, {"error": {"code": code, "message": message}})

    def reply(self, code, body=b"", headers=None):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        self.send_response(code)
        for name, value in ({"Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def delete(name):
    del objects[name]
    (folder / quote(name, "")).unlink()


def describe(name):
    (bucket, _, path), (generation, data) = name.partition("/"), objects[name]
    return {"bucket": bucket, "name": path, "size": str(len(data)), "generation": str(generation)}


def ignore_lost_clients(*_):
    if not isinstance(sys.exception(), ConnectionError):
        traceback.print_exc()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
    server.handle_error = ignore_lost_clients
    print("ready", flush=True)
    server.serve_forever()

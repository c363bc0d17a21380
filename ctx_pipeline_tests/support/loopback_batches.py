"""The OpenAI and Anthropic batch APIs of the loopback server. Results come back reversed."""

import json
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from ctx_pipeline_tests.support.loopback_wire import Call, Fault, Raw, status_and_body


@dataclass
class Batch:
    id: str
    calls: dict
    created: float
    metadata: dict | None = None
    results: dict | None = None
    """Status and body by custom id, once it has ended. An expired request has none."""


class Batches:
    """Tests steer it through its attributes.

    While `held`, no batch ends. A batch whose number is in `expire` answers half of its requests.
    One in `refuse` fails as a whole with that Fault. `on_create` runs once a batch exists and
    before the client hears of it; whatever it returns is sent instead.
    """

    def __init__(self, answer, url):
        self.created = []
        self.files = {}
        self.held = False
        self.expire = set()
        self.refuse = {}
        self.on_create = lambda batch: None
        self._answer, self._url, self._uploads = answer, url, 0

    def handle(self, method, path, headers, content):
        match method, re.sub(r"^(/openai)?/v1/", "", path).split("/"):
            case "POST", ["files"]:
                self._uploads += 1
                name = f"file-{self._uploads}"
                self.files[name] = [json.loads(x) for x in re.findall(rb"(?m)^\{.*\}", content)]
                return {"id": name, "object": "file"}
            case "DELETE", ["files", name]:
                return {"id": name, "deleted": self.files.pop(name, None) is not None}
            case "GET", ["files", name, "content"] if name in self.files:
                return _lines(self.files[name])
            case "POST", ["batches"]:
                body = json.loads(content)
                bodies = {x["custom_id"]: x["body"] for x in self.files[body["input_file_id"]]}
                batch = self._create("openai", bodies, headers, body)
                return self.on_create(batch) or self._openai(batch)
            case "POST", ["messages", "batches"]:
                bodies = {x["custom_id"]: x["params"] for x in json.loads(content)["requests"]}
                batch = self._create("anthropic", bodies, headers, None)
                return self.on_create(batch) or self._anthropic(batch)
            case "GET", ["batches"]:
                return {"data": [self._openai(b) for b in self.created[::-1]], "has_more": False}
            case "GET", ["messages", "batches"]:
                listed = [self._anthropic(self._poll(b.id)) for b in self.created[::-1]]
                return {"data": listed, "has_more": False}
            case "GET", ["batches", name] if batch := self._poll(name):
                return self._openai(batch)
            case "GET", ["messages", "batches", name] if batch := self._poll(name):
                return self._anthropic(batch)
            case "GET", ["messages", "batches", name, "results"] if batch := self._poll(name):
                return _lines(
                    {"custom_id": key, "result": _anthropic_result(batch.results.get(key))}
                    for key in reversed(batch.calls)
                )
        return Fault(404, "Not found.")

    def _create(self, api, bodies, headers, metadata):
        calls = {k: Call(api, b, headers, time.monotonic(), True) for k, b in bodies.items()}
        self.created.append(Batch(f"batch_{len(self.created)}", calls, time.time(), metadata))
        return self.created[-1]

    def _poll(self, name):
        batch = next((b for b in self.created if b.id == name), None)
        if batch and batch.results is None and not self.held:
            number, calls = self.created.index(batch), list(batch.calls.items())
            if number in self.expire or number in self.refuse:
                calls = calls[: len(calls) // 2 if number in self.expire else 0]
            batch.results = {k: status_and_body(call, self._answer(call)) for k, call in calls}
            for kind, succeeded in (("output", True), ("error", False)):
                self.files[f"{name}-{kind}"] = [
                    _openai_line(key, batch.results.get(key))
                    for key in reversed(batch.calls)
                    if (batch.results.get(key, (0,))[0] == 200) == succeeded
                ]
        return batch

    def _openai(self, batch):
        number = self.created.index(batch)
        view = {"id": batch.id, "created_at": int(batch.created), **batch.metadata}
        if batch.results is None:
            return {**view, "status": "in_progress"}
        if fault := self.refuse.get(number):
            errors = {"data": [{"code": fault.code, "message": fault.message}]}
            return {**view, "status": "failed", "errors": errors}
        files = {f"{kind}_file_id": f"{batch.id}-{kind}" for kind in ("output", "error")}
        return {**view, **files, "status": "expired" if number in self.expire else "completed"}

    def _anthropic(self, batch):
        ended = batch.results is not None
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        counts["succeeded" if ended else "processing"] = len(batch.calls)
        return {
            "id": batch.id,
            "type": "message_batch",
            "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts,
            "results_url": f"{self._url}/v1/messages/batches/{batch.id}/results" if ended else None,
        }


def _openai_line(key, result):
    if result is None:
        error = {"code": "batch_expired", "message": "The completion window ran out."}
        return {"custom_id": key, "response": None, "error": error}
    return {"custom_id": key, "response": {"status_code": result[0], "body": result[1]}}


def _anthropic_result(result):
    if result is None:
        return {"type": "expired"}
    status, body = result
    if status == 200:
        return {"type": "succeeded", "message": body}
    return {"type": "errored", "error": body}


def _lines(rows):
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    return Raw(content, content_type="application/binary")

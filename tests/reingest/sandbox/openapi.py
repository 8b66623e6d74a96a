"""Holds recorded requests and replies to GitHub's own description of its API.

assert violations(reference_data, box.world.requests) == []
"""

import json
import re
from functools import cache

from jsonschema import Draft4Validator


def violations(reference_data, exchanges):
    description = _load(reference_data / "github/openapi.json")
    found = (
        f"{exchange.request.line}: {problem}"
        for exchange in exchanges
        if exchange.request.origin == "api"
        for problem in description.problems(exchange.request, exchange.response)
    )
    return list(dict.fromkeys(found))


@cache
def _load(path):
    return Description(json.loads(path.read_bytes(), object_hook=_allow_null))


def _allow_null(schema):
    """JSON Schema does not know OpenAPI 3.0's `nullable`."""
    if schema.get("nullable") is not True:
        return schema
    return {"anyOf": [{"type": "null"}, schema | {"nullable": False}]}


class Description:
    def __init__(self, document):
        self.document = document
        self.validator = Draft4Validator(document)
        # issues/comments/{id} must be tried before issues/{number}/comments.
        templates = sorted(document["paths"], key=lambda path: path.replace("{", "~"))
        self.patterns = {template: re.compile(_pattern(template)) for template in templates}

    def problems(self, request, response):
        operation = self._operation(request)
        if operation is None:
            yield "GitHub has no such operation"
            return
        yield from self._query_problems(operation, request.query)
        wanted = operation.get("requestBody", {})
        if request.body or wanted.get("required"):
            yield from self._body_problems("request", wanted, request.body or b"null")
        # The description leaves out many real errors, and 304.
        if response.status in range(200, 303):
            reply = operation["responses"].get(str(response.status))
            if reply is None:
                yield f"GitHub never answers {response.status}"
            elif "application/json" in response.headers.get("Content-Type", ""):
                yield from self._body_problems("reply", self._follow(reply), response.body)

    def _operation(self, request):
        for template, pattern in self.patterns.items():
            operation = self.document["paths"][template].get(request.method.lower())
            if operation and pattern.fullmatch(request.path):
                return operation
        return None

    def _query_problems(self, operation, query):
        parameters = map(self._follow, operation.get("parameters", []))
        declared = {p["name"]: p["schema"] for p in parameters if p["in"] == "query"}
        for name, value in query.items():
            if name not in declared:
                yield f"there is no parameter {name}"
            elif value not in declared[name].get("enum", [value]):
                yield f"{name} cannot be {value}"

    def _body_problems(self, what, described, body):
        schema = described.get("content", {}).get("application/json", {}).get("schema")
        if schema is None:
            yield f"the {what} takes no JSON"
            return
        document = json.loads(body)
        for error in self.validator.evolve(schema=schema).iter_errors(document):
            cause = error.context[-1] if error.context else error
            yield f"{what} {cause.json_path}: {cause.message[-200:]}"
        if what == "request" and "properties" in schema:
            unknown = set(document or ()) - set(schema["properties"])
            yield from (f"the request has no field {name}" for name in sorted(unknown))

    def _follow(self, item):
        if "$ref" not in item:
            return item
        *_, kind, name = item["$ref"].split("/")
        return self.document["components"][kind][name]


def _pattern(template):
    spanning = "ref" if "/git/" in template else "path"  # such a ref is written heads/NAME
    return re.sub(r"{(\w+)}", lambda name: ".+" if name[1] == spanning else "[^/]+", template)

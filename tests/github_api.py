"""Holds a call against GitHub's own description of its API, which the emulator does not enforce."""

import functools
import re
import subprocess

import jsonschema
import msgspec

from tests.servers import FOLDER

_PACKAGES = FOLDER / "npm/node_modules/@octokit"
_VALIDATE = """
import { validate } from "@octokit/graphql-schema";
process.stdout.write(validate(process.argv[1]).map((error) => error.message).join("\\n"));
"""


class _Description(msgspec.Struct):
    paths: dict[str, msgspec.Raw]
    components: dict[str, dict[str, msgspec.Raw]]


@functools.cache
def _description():
    """Its parts are parsed only when they are needed: it has 13 MB."""
    text = (_PACKAGES / "openapi/generated/api.github.com.json").read_bytes()
    return msgspec.json.decode(text, type=_Description)


def _resolved(part):
    while "$ref" in part:
        kind, name = part["$ref"].split("/")[2:]
        part = msgspec.json.decode(_description().components[kind][name])
    return part


def operation(method, path):
    """The description of a call, or None. A fixed word in a path wins over a `{parameter}`."""
    words = path.split("/")

    def fits(template):
        theirs = template.split("/")
        return len(theirs) == len(words) and all(
            t == w or "{" in t for t, w in zip(theirs, words, strict=True)
        )

    template = min(filter(fits, _description().paths), key=lambda each: each.count("{"), default=None)
    return template and msgspec.json.decode(_description().paths[template]).get(method.lower())


def example(method, path):
    """The answer that GitHub's documentation shows for a call."""
    responses = operation(method, path)["responses"]
    content = _resolved(responses.get("200") or responses["201"])["content"]["application/json"]
    value = _resolved(next(iter(content["examples"].values())))["value"]
    return _resolved(value)["value"] if "$ref" in value else value


def faults(call):
    if call.path == "/api/graphql":
        return _of_a_query(call.body["query"], frozenset(call.body["variables"]))
    if not (described := operation(call.method, call.path)):
        return [f"{call} is not in the API"]
    found = [f"{call} is deprecated"] if described.get("deprecated") else []
    parameters = {p["name"]: p for p in map(_resolved, described.get("parameters", ())) if p["in"] == "query"}
    for name, value in call.query.items():
        if name not in parameters:
            found.append(f"{call} takes no `{name}`")
        elif value not in _resolved(parameters[name]["schema"]).get("enum", [value]):
            found.append(f"{call} takes no `{name}={value}`")
    if call.body is not None:
        schema = _resolved(described["requestBody"]["content"]["application/json"]["schema"])
        known = {name for each in (schema, *schema.get("oneOf", ())) for name in each.get("properties", ())}
        found += [f"{call} takes no `{name}`" for name in call.body.keys() - known]
        found += [f"{call}: {e.message}" for e in jsonschema.Draft4Validator(schema).iter_errors(call.body)]
    return found


@functools.cache
def _of_a_query(query, variables):
    argv = [FOLDER / "bin/node", "--input-type=module", "--eval", _VALIDATE, query]
    said = subprocess.run(argv, cwd=FOLDER / "npm", capture_output=True, text=True, check=True).stdout
    unset = set(re.findall(r"\$(\w+):", query)) ^ variables
    return said.splitlines() + [f"the variable `{name}` is not both declared and given" for name in unset]

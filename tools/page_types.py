"""Write the types of the workbench's responses for its scripts: ``python tools/page_types.py``."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from gallae.app import responses
from gallae.app.team import responses as team_responses

TYPES = Path(responses.__file__).parent / "static" / "responses.d.ts"
_PLAIN = {"integer": "number", "number": "number", "string": "string", "boolean": "boolean"}


def _type(schema: Any) -> str:
    if not isinstance(schema, dict) or not schema:
        return "any"
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return " | ".join(map(_type, schema["anyOf"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type, schema['prefixItems']))}]"
    if "properties" in schema:
        fields = (f"  {name}: {_type(each)};\n" for name, each in schema["properties"].items())
        return f"{{\n{''.join(fields)}}}"
    if schema["type"] == "object":
        return f"Record<string, {_type(schema.get('additionalProperties'))}>"
    if schema["type"] == "array":
        return f"{_type(schema['items'])}[]"
    return _PLAIN.get(schema["type"], "null")


def declarations() -> str:
    named = (vars(responses) | vars(team_responses)).values()
    models = [x for x in named if hasattr(x, "model_fields") and x is not BaseModel]
    _, schema = models_json_schema([(x, "serialization") for x in models])
    types = (f"export type {name} = {_type(each)};\n" for name, each in schema["$defs"].items())
    return "// tools/page_types.py writes this from the routes' answers.\n\n" + "".join(types)


if __name__ == "__main__":
    TYPES.write_text(declarations(), "utf-8", newline="\n")

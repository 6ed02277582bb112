"""The tools that the conformance suite asks for, on the official SDK. Usage: python conformance_server.py PORT"""

import sys

import mcp_types as types
import uvicorn
from mcp.server import Server

TEXT = {"type": "text", "text": "This is a simple text response for testing."}
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
RESOURCE = {"type": "resource", "resource": {"uri": "test://resource", "mimeType": "text/plain", "text": "Inside"}}
RESULTS = {
    "test_simple_text": {"content": [TEXT]},
    "test_image_content": {"content": [IMAGE]},
    "test_audio_content": {"content": [{"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}]},
    "test_embedded_resource": {"content": [RESOURCE]},
    "test_multiple_content_types": {"content": [TEXT, IMAGE, RESOURCE]},
    "test_error_handling": {"content": [TEXT], "isError": True},
}
STRING = {"type": "string"}
SCHEMAS = {name: {} for name in RESULTS} | {
    "test_custom_headers": {"properties": {"region": STRING | {"x-mcp-header": "Region"}}, "required": ["region"]},
    "json_schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": STRING}}},
        "properties": {
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": STRING,
            "phone": STRING,
            "email": STRING,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
}


async def list_tools(context, params):
    tools = [types.Tool(name=n, description=n, input_schema={"type": "object", **s}) for n, s in SCHEMAS.items()]
    return types.ListToolsResult(tools=tools)


async def call_tool(context, params):
    return types.CallToolResult.model_validate(RESULTS.get(params.name, {"content": [TEXT]}))


if __name__ == "__main__":
    server = Server("fixtures", on_list_tools=list_tools, on_call_tool=call_tool)
    uvicorn.run(server.streamable_http_app(), port=int(sys.argv[1]), log_level="error")

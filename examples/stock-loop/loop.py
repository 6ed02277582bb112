"""A plain tool-calling loop in which Toolcontrol decides every call. A script stands in for the model."""

import json
import sys
from pathlib import Path
from uuid import uuid4

from toolcontrol_client import Client

client = Client()
stock = {"A-17": 500}


@client.guard("erp")
def check_stock(sku: str) -> int:
    """Look up how many units of a product are in stock."""
    return stock[sku]


@client.guard("erp")
def reserve_stock(sku: str, units: int) -> str:
    """Reserve units of a product for an order."""
    stock[sku] -= units
    return f"Reserved {units} units of {sku}; {stock[sku]} are left."


@client.guard("erp")
def delete_customer(customer: str) -> str:
    """Delete a customer and their order history."""
    return f"Deleted {customer}."


SCRIPT = [
    ("erp__check_stock", {"sku": "A-17"}),
    ("erp__reserve_stock", {"sku": "A-17", "units": 20}),
    ("erp__reserve_stock", {"sku": "A-17", "units": 300}),
    ("erp__delete_customer", {"customer": "C-9"}),
]


def model(messages, tools):
    """Answers as OpenAI's Chat Completions API does. Put a real model here."""
    step = sum(message["role"] == "tool" for message in messages)
    if step == len(SCRIPT):
        return {"role": "assistant", "content": "That is all."}
    name, arguments = SCRIPT[step]
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "tool_calls": [{"id": f"call_{uuid4().hex}", "type": "function", "function": function}],
    }


def main():
    tools = client.tools("openai")
    print("The model sees:", ", ".join(tool["function"]["name"] for tool in tools))
    messages = [{"role": "user", "content": "Reserve 20 and then 300 units of A-17, and delete customer C-9."}]
    while (reply := model(messages, tools)).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            print(">", call["function"]["name"], call["function"]["arguments"], flush=True)
            messages.append(client.run(call))
            print("<", messages[-1]["content"])
    print(reply["content"])


if __name__ == "__main__":
    if sys.argv[1:] == ["definitions"]:
        client.write_definitions(Path(__file__).with_name("erp-tools.json"), "erp")
    else:
        main()

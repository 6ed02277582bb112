"""The same small ERP for each framework. All state is in a folder, so another process can resume a run."""

import json
import os
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false", "PYDANTIC_AI_NO_BANNER": "1"}


@dataclass
class Ending:
    # What the model read for each call, by its id.
    results: dict
    # The ids of the calls for which the run paused.
    paused: list


class App:
    """A subclass has `start(calls)` and `resume(approve=False)`, each giving an Ending. `seen` is the model's tools."""

    def __init__(self, client, folder, source="erp", **options):
        self.client, self.folder, self.source, self.options, self.seen = client, Path(folder), source, options, []
        self.log = self.folder / "ran"
        self.log.touch()

    def ran(self):
        return sorted(self.log.read_text().splitlines())

    def functions(self):
        def note(text):
            with self.log.open("a") as log:
                log.write(text + "\n")
            return text

        def check_stock(sku: str) -> str:
            """Look up stock."""
            raise RuntimeError("The ERP is down.")

        def reserve_stock(sku: str, units: int, warehouse: str = "north") -> str:
            """Reserve stock."""
            return note(f"reserved {units}")

        def refund(amount: Decimal) -> str:
            """Refund money."""
            return note(f"refunded {amount}")

        def delete_customer(customer: str) -> str:
            """Delete a customer."""
            return note(f"deleted {customer}")

        def unregistered() -> str:
            """A tool that the server has never heard of."""
            return note("unregistered")

        return [check_stock, reserve_stock, refund, delete_customer, unregistered]


def numbered(calls):
    """(id, name, the arguments as the model's text) for each call."""
    return [(f"c{at}", name, it if isinstance(it, str) else json.dumps(it)) for at, (name, it) in enumerate(calls, 1)]

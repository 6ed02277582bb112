"""The admin, as a process of its own: a command for each change would spend most of the drill starting Python.

Each line in is a change and its arguments. Each line out is its result and the time at which it returned.
"""

import json
import logging
import os
import sys
import time
from collections.abc import Callable
from functools import partial

import django
from django.core.management import call_command
from django.db import InterfaceError, OperationalError, connection

from benchmarks.drill import cast


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "toolcontrol.settings"
    django.setup()
    # The connection pool warns of every outage, and here they are expected.
    logging.disable(logging.WARNING)
    from approvals.access.actors import Actor
    from approvals.engine.specs import AgentSpec
    from approvals.policy import applying, editing, files, keys, switches

    actor = Actor.command_line("drill")

    def install(upstream_url: str) -> dict[str, str]:
        call_command("migrate", verbosity=0)
        applying.apply(actor, [files.read_policy("policy.json", json.dumps(cast.policy(upstream_url)).encode())])
        return {agent: keys.create_key(actor, agent) for agent in cast.AGENTS}

    def permit(agent: str, permitted: bool) -> None:
        editing.save(actor, agents={agent: AgentSpec.model_validate(cast.agent_spec(agent, permitted=permitted))})

    changes: dict[str, Callable[..., object]] = {
        "install": install,
        "create_key": partial(keys.create_key, actor),
        "revoke_key": lambda key: keys.revoke_key(actor, key).prefix,
        "pause": partial(switches.set_paused, actor),
        "permit": permit,
    }
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(_until_done(partial(changes[name], *arguments))), flush=True)


def _until_done(change: Callable[[], object]) -> tuple[object, float]:
    while True:
        try:
            return change(), time.time()
        except (OperationalError, InterfaceError):
            time.sleep(0.1)
        finally:
            connection.close()


if __name__ == "__main__":
    main()

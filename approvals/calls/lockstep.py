"""Keeps requests that arrived together at the same step.

A decision runs more code than the processor's caches hold. Taking every request through one step, and then every
request through the next, is about a fifth faster under load and costs a lone request some microseconds.
"""

import asyncio
from functools import partial

let_others_catch_up = partial(asyncio.sleep, 0)

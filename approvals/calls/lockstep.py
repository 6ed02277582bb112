"""Keeps requests that arrived together at the same step.

Python runs a short stretch of code much faster when it has just run it. So under load it pays to take every request
through one step, and then every request through the next. A lone request loses one turn of the event loop each time.
"""

import asyncio
from functools import partial

let_others_catch_up = partial(asyncio.sleep, 0)

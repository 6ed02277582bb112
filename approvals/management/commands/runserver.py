"""Django's own development server would serve the pages without the API or a worker."""

from approvals.management.commands.serve import Command

__all__ = ["Command"]

"""Celery's tasks. Each takes ids and is safe to run twice."""

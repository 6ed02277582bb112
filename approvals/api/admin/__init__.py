"""The admin API. It calls the same commands as the dashboard, and has no route that decides a call or a change."""

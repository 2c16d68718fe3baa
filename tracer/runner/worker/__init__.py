"""The worker's side, which imports LangChain and the operator's code.

A Celery worker loads the code (`loading`) and publishes what it offers (`describing`). For each job
it forks a fresh process (`supervising`), which runs the agent (`performing`) or replays it
(`replaying`). That process never touches the database: it sends `reports` to its parent.
"""

"""The embedded web process. It serves on a socket that it inherits from the supervisor."""

import os
import socket
import sys

import uvicorn

if __name__ == "__main__":
    # Without a pool, every request would connect to PostgreSQL anew. The imports read this.
    os.environ.setdefault("TRACER_DATABASE_POOL", "16")
    from tracer.web.asgi import application
    from tracer.web.ingest import sharing

    sharing.helper = sharing.Helper()
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,  # Addresses hold searches and sign-in links.
        proxy_headers=False,  # A made-up address would escape the limit on failed sign-ins.
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])

"""Every limit of size, nesting, time and rate. `docs/settings.md` lists them for users."""

MIB = 1024 * 1024

# One recorded value. Past these, the rest of that value is replaced by a marked cut.
VALUE_DEPTH = 100
VALUE_ITEMS = 1_000_000
TEXT_LENGTH = 32 * MIB
PATCHED_BYTES = 2 * MIB
"""A larger value is stored whole each time that it changes, its long texts apart."""
PATCH_CHAIN = 2_000

# One run.
SPANS_PER_RUN = 100_000
MESSAGES_PER_LIST = 200_000

# One ingest request.
BODY_BYTES = 64 * MIB
BODY_BYTES_UNPACKED = 256 * MIB

# The recorded program.
QUEUE_BYTES = 128 * MIB
SPOOL_BYTES = 1024 * MIB
REMEMBERED_THREADS = 256
REMEMBERED_BYTES = 64 * MIB

# Requests from people and scripts.
REQUEST_BYTES = 8 * MIB
REPLY_BYTES = 512 * MIB
MESSAGE_LENGTH = 1_000_000
JSON_DEPTH = 64
NAME_LENGTH = 200
NOTE_LENGTH = 10_000
SEARCH_LENGTH = 500
PAGE_SIZE = 1_000
STACK_SIZE = 100
IMPORT_BYTES = 256 * MIB
SIGN_IN_FAILURES = 5
REQUESTS_PER_MINUTE = 6_000

# Workers.
BULK_THREADS = 5_000
QUEUED_RUNS = 20_000
BULK_WINDOW = 12
"""Replays of one check that are queued or running at a time."""
RUN_SECONDS = 900
LOAD_SECONDS = 120
FACTORY_SECONDS = 30
CANCEL_GRACE_SECONDS = 2
HEARTBEAT_SECONDS = 5
SILENT_WORKER_SECONDS = 30
SILENT_PROGRAM_SECONDS = 3_600

# The store.
KEY_LENGTH = 16
"""The fewest characters in TRACER_KEY."""
CONTENT_CACHE_BYTES = 64 * MIB
EVENTS_PER_RUN = 1_000_000
TERMS_PER_RUN = 200_000
TAGS_PER_RUN = 50
RUNS_PER_BATCH = 10_000

# The audit.
REPORT_ROWS = 200_000
PRINTED_ROWS = 2_000
LEDGER_CACHE_BYTES = 32 * MIB

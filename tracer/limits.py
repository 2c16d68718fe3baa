"""Every limit of size, nesting, time and rate. `docs/settings.md` lists them for users."""

MIB = 1024 * 1024

# One recorded value. Past these, the rest of that value is replaced by a marked cut.
VALUE_DEPTH = 100
VALUE_ITEMS = 1_000_000
TEXT_LENGTH = 32 * MIB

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

"""The redaction audit: the ledger as a queue to review, its reports, and reveal."""

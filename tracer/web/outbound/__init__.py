"""Sends masked recordings to other tools: LangSmith, and any OpenTelemetry collector."""

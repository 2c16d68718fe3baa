"""Record, explain and replay LangChain agent middleware."""

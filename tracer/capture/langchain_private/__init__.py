"""Every use of a private LangChain or LangGraph name. `contract` checks that they fit."""

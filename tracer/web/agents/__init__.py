"""Each agent, with its stack drawn as the loop that LangChain runs."""

"""The commands. Each asks the API, then prints its JSON or hands it to `printing`."""

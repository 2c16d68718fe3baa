"""What an operator does to the store from the command line."""

"""The stack editor, and named stacks."""

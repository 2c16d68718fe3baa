"""The page that shows how to connect one's own agent."""

"""How each middleware and model behaves over time."""

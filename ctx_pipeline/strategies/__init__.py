"""Ways of managing an agent's context."""

"""How many simulations the default saves, beside the strongest peers."""

"""Pure policies on the one scheduler. `model/plugins.py` lists them."""

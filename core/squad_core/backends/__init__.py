"""Who does a step. `model/plugins.py` lists each backend with its traits."""

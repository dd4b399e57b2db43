"""Calls to models: one interface over every provider, with outages waited out and each call priced."""

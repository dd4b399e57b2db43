"""The demo: scripted runs on the real engine, in the console or printed."""

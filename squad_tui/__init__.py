"""What a person at a terminal touches: the console and the command line."""

"""What carries out the main screen's actions, once the engine has loaded."""

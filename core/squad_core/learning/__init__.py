"""What ended runs teach: pitfalls, and the changes to roles' instructions that they suggest."""

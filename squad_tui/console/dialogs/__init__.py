"""The modal dialogs, and the parts that they share."""

"""The modal dialogs, and the rules for when a gate may open one."""

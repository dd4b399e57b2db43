"""The text of workbooks."""

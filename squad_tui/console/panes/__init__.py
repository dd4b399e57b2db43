"""The panes that show runs, and the boxes of tabs that hold them."""

"""SQL over CSV files and workbooks as people save them, and charts of its results."""

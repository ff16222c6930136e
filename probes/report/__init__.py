"""What a run shows: the terminal's table, Markdown, HTML and CSV."""

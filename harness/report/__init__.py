"""Results as a terminal table, Markdown, HTML, JSON and JUnit."""

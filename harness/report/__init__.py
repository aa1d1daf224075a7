"""Merges results, gates them against a baseline, and shows them as text, Markdown, HTML, JSON and JUnit."""

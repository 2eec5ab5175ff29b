"""Results as text, JSON, Markdown, SARIF and HTML. Nothing here decides anything."""

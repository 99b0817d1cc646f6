"""Write documents as terminal text, HTML, Word, Markdown and LaTeX, and assemble reports."""

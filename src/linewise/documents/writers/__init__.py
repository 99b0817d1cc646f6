"""A document as terminal text, HTML, Word, Markdown or LaTeX."""

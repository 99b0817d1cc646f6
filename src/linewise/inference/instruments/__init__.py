"""What a two-stage fit shows about its instruments."""

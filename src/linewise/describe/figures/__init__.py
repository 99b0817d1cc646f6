"""The points, lines and bands that figures draw."""

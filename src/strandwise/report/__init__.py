"""The HTML page and the figure style that all analyses share."""

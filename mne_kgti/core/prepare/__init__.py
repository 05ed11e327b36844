"""From samples as recorded to the signals that are fitted, one stage a file."""

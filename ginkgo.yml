# allcheck's settings, shown at their defaults. See docs/settings.md.
# An environment variable, such as ALLCHECK_RANKS=2,8, overrides its key.

backends: auto # or a list: [mock, gloo]
ranks: auto    # or a list: [2, 8]
timeout: 30s   # how long a rank may make no progress

"""The game host: the child process in which game code runs.

`client` runs in the harness. The other modules run in the host, where only the standard library, numpy and arcengine
can be imported, since it may be another Python than the harness's.
"""

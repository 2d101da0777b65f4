"""The side of the search that runs in the game host, where only numpy and arcengine can be imported."""

"""Anchors: what someone other than the operator holds or has signed, for the forgeries that no replay can catch."""

"""Making the catalog file from its sources, for the shipped snapshot and `catalog update` alike."""

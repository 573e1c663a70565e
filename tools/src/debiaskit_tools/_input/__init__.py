"""From a folder or a table, as people save them, to labelled images in three splits."""

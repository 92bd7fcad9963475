"""Archives and safe writes. Nothing here is public."""

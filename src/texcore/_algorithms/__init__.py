"""What features, maps, transforms and the three tasks share. Nothing here is public."""

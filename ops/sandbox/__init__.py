"""Running commands inside the fence."""

"""Tools that build the notebooks, slides and pictures. They need the `dev` extra."""

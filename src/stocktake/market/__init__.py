"""Several shops side by side: their offers, a comparison and a digest."""

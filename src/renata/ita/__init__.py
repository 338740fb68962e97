"""Skin tone as the individual typology angle, for faces and fundi."""

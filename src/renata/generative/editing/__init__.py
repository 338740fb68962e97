"""Intelligent augmentation (RENATA, Eq. 3): generated images, edited into a missing cell."""

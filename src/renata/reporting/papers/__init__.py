"""The page that holds each claim of the two papers against the committed results."""

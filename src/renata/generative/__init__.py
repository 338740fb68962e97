"""StyleGAN, its training, and the latent edits that fill a missing cell."""

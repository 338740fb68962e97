"""One file per method, each with one subclass of `Method` or of `Learner`."""

"""Sampling without gradients, beside pocoMC, nautilus, dynesty and emcee."""

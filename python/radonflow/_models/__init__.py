"""Targets from modelling languages. Each module imports its library only when it is used."""

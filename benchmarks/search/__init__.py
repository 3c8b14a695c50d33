"""Targets with several modes, plateaus or nested scales, whose answers are exact."""

"""Populations that move and mix on a grid, with their true ancestry."""

from .landscape import Barrier, Landscape
from .population import Simulation, simulate
from .scenario import CLASSIC, Scenario

__all__ = ["CLASSIC", "Barrier", "Landscape", "Scenario", "Simulation", "simulate"]

"""Castan, Ortega and Lleida: a C4.5 tree. Importing this package loads only what applies one."""

from airsift.models.c45.model import C45Frames, C45Rows

__all__ = ["C45Frames", "C45Rows"]

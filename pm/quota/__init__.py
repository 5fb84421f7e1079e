"""A plan's quota: what its windows read, which account may pay and has room, and what a dollar takes."""

from pm.quota.calibration import share_of_week

__all__ = ["share_of_week"]

"""A plan's quota: what its windows read, which account may pay and has room, and what a dollar takes."""

"""Questions that nights have left for the person. pm/DECISIONS.md has the last word on each answer."""

"""The virtual lab: a physics world behind a virtual Spot and a virtual Motive."""

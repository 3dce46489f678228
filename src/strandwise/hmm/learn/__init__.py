"""A model from data alone: `HMM.from_data`."""

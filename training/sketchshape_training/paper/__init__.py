"""The paper's experiments: training its model again and again, and scoring each by its protocol."""

"""The form in which samples are kept."""

OURS, NVIDIAS = "tracecup", "nvidia"

# By library and by "measure/name": each run's samples.
Results = dict[str, dict[str, list[list[float]]]]
# The library, the figure's name and one sample.
Sample = tuple[str, str, float]

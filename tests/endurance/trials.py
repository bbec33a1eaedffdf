"""The trials, each as a function of whether to run its short form."""

from tests.endurance import excess, fuzz, recovery, soak, streams

TRIALS = {
    "soak": lambda short: soak.soak(5000 if short else 200_000),
    "before-output": lambda short: recovery.before_output(1000 if short else 10_000),
    "mid-stream": lambda short: recovery.mid_stream(1000 if short else 10_000),
    "streams": lambda short: streams.open_streams(),
    "excess": lambda short: excess.excess(),
    "fuzz": lambda short: fuzz.fuzz(3000 if short else 20_000),
}

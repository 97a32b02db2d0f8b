"""Trains every demo run into the folder given on the command line."""

import sys

import bad_update
import clipping
import corrupt_rows
import digits
import keras_fit
import mistyped_target
import relu_output


def main(logs: str) -> None:
    print("\n== digits: a hand-written cross-entropy, under Monitor")
    digits.train(f"{logs}/digits")
    print("\n== digits_fixed: the same, with the advised fix")
    digits.train(f"{logs}/digits_fixed", fixed=True)
    print("\n== relu_output: a relu taken for probabilities, with summary calls")
    relu_output.train(f"{logs}/relu_output")
    print("\n== clipping: a healthy run that clips, with summary calls")
    clipping.train(f"{logs}/clipping")
    print("\n== keras_fit: too high a learning rate, with the callback")
    keras_fit.train(f"{logs}/keras_fit")
    print("\n== corrupt_rows: a fit that skips the batches with a NaN pixel")
    corrupt_rows.train(f"{logs}/corrupt_rows")
    print("\n== mistyped_target: a fit that skips a spike")
    mistyped_target.train(f"{logs}/mistyped_target")
    print("\n== bad_update: an update that leaves harm is rolled back")
    bad_update.train(f"{logs}/bad_update")


if __name__ == "__main__":
    main(sys.argv[1])

"""The numbers in the paper's text. Those of a class go by the label that it has here."""

CWRU_ACCURACY = 100.0  # percent
BEST_KERNELS = (16, 10)  # size and count
STABLE_EPOCH = 13

# Tables 5 to 8: each layer's correlation with the input's waveform, spectrum and envelope spectrum.
CORRELATIONS = {
    "inner/014": {"convolution": (0.77, 0.9, 0.049), "S-GAP": (0.00088, 0.15, 0.76)},
    "outer/014": {"convolution": (0.76, 0.94, 0.019), "S-GAP": (0.036, 0.0056, 0.6)},
    # The paper does not name the speed of these two, but its fault frequencies are those of the highest.
    "inner/1 at 39 Hz": {"convolution": (0.018, 0.83, 0.07), "S-GAP": (0.026, 0.18, 0.58)},
    "outer/1 at 39 Hz": {"convolution": (0.2, 0.85, 0.1), "S-GAP": (0.04, 0.17, 0.52)},
}
# The lines, in Hz, that S-GAP shows in Figs. 5, 8, 11 and 14.
LINES = {
    "inner/014": (90.9, 131.9, 161.2),
    "outer/014": (35.2, 108.5, 143.6, 161.2),
    "inner/1 at 39 Hz": (17.6, 202.2),
    "outer/1 at 39 Hz": (8.8, 20.5, 35.2, 90.9, 111.3, 117.2, 131.9, 240.4),
}
# Those of Fig. 20's envelopes.
ENVELOPE_LINES = {"outer/014": {"upper": (131.9, 161.2), "Hilbert": (96.73, 131.9, 161.2), "3S-GAP": (120.2, 178.8)}}

CONTRIBUTIONS = (0.33, 0.36, -0.73, 0.36, 0.69, 0.35, -2.79, 0.36, 0.54, 0.53)  # Table 9, of an unnamed class
# All that the text says of Table 10.
CAM_CORRELATIONS = {"Bias": "above 0.9", "Softsign": "below 0.5", "ReLU": "below 0.5", "ELCNN-1": "above 0.9"}

"""The order model: fault orders decide the type of a new bearing's fault, and ELCNN tells known bearings apart."""

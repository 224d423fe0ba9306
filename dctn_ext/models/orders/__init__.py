"""What a bearing's fault orders say: the part of a diagnosis that carries over to a bearing that was never seen."""

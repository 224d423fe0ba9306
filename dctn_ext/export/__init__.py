"""A fitted model in a form that runs without this package: ONNX, or for ELCNN a C header. See docs/export.md."""

from dctn_ext.export.files import export_model

__all__ = ["export_model"]

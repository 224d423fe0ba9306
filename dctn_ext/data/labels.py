"""How a fault type and a severity make the name of a class, and back."""

from collections.abc import Sequence


def class_name(fault_type: str, severity: str | None) -> str:
    """``inner/007``, or the type alone where there is no severity."""
    return fault_type if severity is None else f"{fault_type}/{severity}"


def type_and_severity(path: Sequence[str]) -> tuple[str, str | None]:
    """Read a leaf's path in any tree: the type is the node above the leaf, and the severity is the leaf."""
    leaf = path[-1]
    fault_type = path[-2] if len(path) > 1 else leaf
    return fault_type, None if leaf == fault_type else leaf.removeprefix(f"{fault_type}/")

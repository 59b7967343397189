"""What other libraries' tensors need before any device can share them."""

from typing import Any


def exportable(tensor: Any) -> Any:
    """The tensor in a form that DLPack describes in full."""
    # PyTorch and Paddle refuse to export a tensor whose gradient they track.
    if getattr(tensor, "requires_grad", False) or not getattr(tensor, "stop_gradient", True):
        tensor = tensor.detach()
    # A PyTorch view may be negated by a flag, which DLPack drops.
    return tensor.resolve_neg() if hasattr(tensor, "resolve_neg") else tensor

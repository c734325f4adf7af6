"""A guard that authorizes an x402 payment before it is signed. It holds no keys."""

from ._guard import Asset, Guard
from ._payment import Offer, Payment, Signed

__all__ = ["Asset", "Guard", "Offer", "Payment", "Signed"]

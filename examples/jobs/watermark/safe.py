"""Stores its watermark after its rows. A second run may apply them again, which changes nothing."""

import steps

if changes := steps.new_changes():
    steps.apply(changes)
    steps.store_watermark(changes)

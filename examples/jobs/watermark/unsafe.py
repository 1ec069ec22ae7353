"""Stores its watermark before its rows. A second run skips what the first never applied."""

import steps

if changes := steps.new_changes():
    steps.store_watermark(changes)
    steps.apply(changes)

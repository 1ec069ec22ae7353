//! The fault proxy between clients and their store and catalog.

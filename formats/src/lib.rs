//! Independent readers and request classifiers for each table format.

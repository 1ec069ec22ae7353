//! Pure folds over a history that say which promises were broken.

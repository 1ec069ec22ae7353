#![cfg_attr(fuzzing, no_main)]
lakequake_fuzz::target!(history);

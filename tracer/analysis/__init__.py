"""Pure functions of recordings. They work alike on raw and on masked ones."""

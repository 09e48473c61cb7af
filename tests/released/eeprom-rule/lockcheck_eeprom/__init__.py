"""The rules of an imaginary firmware project. lockcheck loads each module here, and each pack in `packs/`."""

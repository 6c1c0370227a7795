// Built with layerprof_instrument_functions.
int nobody_annotated_this(int x) { return x + 1; }

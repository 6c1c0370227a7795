// Built with layerprof_instrument_functions().
void instrumented_function() { __asm__ volatile(""); }

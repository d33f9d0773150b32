/* A program's own defaults, which CUDA programs often need. */
const char *__asan_default_options(void) { return "protect_shadow_gap=0"; }

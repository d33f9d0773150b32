/* Usage: nvrtc SOURCE [OPTION...]
 * Prints the PTX that NVRTC makes of the source. NVRTC's package has no header, so its few functions are declared here. */
#include <stdio.h>
#include <stdlib.h>

typedef struct program *program;
int nvrtcCreateProgram(program *, const char *source, const char *name, int headers, const char *const *texts, const char *const *names);
int nvrtcCompileProgram(program, int count, const char *const *options);
int nvrtcGetProgramLogSize(program, size_t *);
int nvrtcGetProgramLog(program, char *);
int nvrtcGetPTXSize(program, size_t *);
int nvrtcGetPTX(program, char *);

/* Prints a text that the two functions give, and returns its length. */
static size_t print(FILE *to, program compiled, int (*get_size)(program, size_t *), int (*get)(program, char *)) {
    size_t size;
    if (get_size(compiled, &size) != 0 || size == 0) return 0;
    char *text = malloc(size);
    if (text == NULL || get(compiled, text) != 0) abort();
    fputs(text, to);
    free(text);
    return size - 1;
}

int main(int count, const char **arguments) {
    if (count < 2) return 2;
    char source[4096];
    snprintf(source, sizeof source, "#include \"%s\"\n", arguments[1]);
    program compiled;
    if (nvrtcCreateProgram(&compiled, source, "kernels", 0, NULL, NULL) != 0) return 1;
    int result = nvrtcCompileProgram(compiled, count - 2, arguments + 2);
    size_t warnings = print(stderr, compiled, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    if (result != 0 || warnings > 0) return 1;
    return print(stdout, compiled, nvrtcGetPTXSize, nvrtcGetPTX) > 0 ? 0 : 1;
}

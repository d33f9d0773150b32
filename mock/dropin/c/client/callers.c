#define _GNU_SOURCE
#include "callers.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <unwind.h>

#include "elf_file.h"
#include "symbols.h"

/* A callback of dl_iterate_phdr, which fills in the module and stops at the file that holds its address. */
static int match_module(struct dl_phdr_info *file, size_t size UNUSED, void *wanted) {
    struct module *module = wanted;
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && module->address >= start && module->address - start < segment->p_memsz) {
            module->bias = file->dlpi_addr;
            module->name = file->dlpi_name;
            return 1;
        }
    }
    return 0;
}

struct module module_of(uintptr_t address) {
    struct module module = {.address = address};
    dl_iterate_phdr(match_module, &module);
    return module;
}

const char *file_of(struct module module) { return module.name[0] != 0 ? module.name : "/proc/self/exe"; }

static bool section_has(struct module module, const char *section, const char *text) {
    struct elf_file file;
    if (!elf_open(&file, file_of(module))) return false;
    bool has_text = elf_section_has(&file, section, text);
    elf_close(&file);
    return has_text;
}

/* Other extensions than Cython's keep their own lines. They may hold a lock, under which it is not safe to wait for the interpreter's. */
static bool is_python(struct module module) {
    void *python_function = find_symbol("PyGILState_Ensure");
    if (python_function == NULL) return false;
    if (module_of((uintptr_t)python_function).name == module.name) return true;
    if (strstr(module.name, "libffi") || strstr(module.name, "_ctypes") || strstr(module.name, "_cffi_backend")) return true;
    bool is_extension = strstr(basename(module.name), ".cpython-") || strstr(basename(module.name), ".abi3.");
    return is_extension && section_has(module, ".rodata", "cython_runtime"); /* which every module of Cython's imports */
}

enum language language_of(struct module module) {
    if (module.name == NULL) return LANGUAGE_OTHER;
    if (is_python(module)) return LANGUAGE_PYTHON;
    return section_has(module, ".comment", "rustc version") ? LANGUAGE_RUST : LANGUAGE_OTHER;
}

/* The stack holds this library's frames, then those of the library that the program has called, and then the program's. */
struct call_search {
    const void *own_library, *called_library;
    struct program_call call;
};

/* A callback of _Unwind_Backtrace, which stops at the program's first frame. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *state) {
    struct call_search *search = state;
    const char *return_address = (const char *)_Unwind_GetIP(context);
    Dl_info frame;
    if (dladdr(return_address - 1, &frame) != 0) {
        if (search->own_library == NULL) search->own_library = frame.dli_fbase;
        if (frame.dli_fbase == search->own_library) return _URC_NO_REASON;
        if (search->called_library == NULL) search->called_library = frame.dli_fbase;
        if (frame.dli_fbase == search->called_library) {
            search->call.function = frame.dli_sname;
            return _URC_NO_REASON;
        }
    }
    search->call.return_address = return_address;
    return _URC_END_OF_STACK;
}

struct program_call find_program_call(void) {
    struct call_search search = {.own_library = NULL};
    _Unwind_Backtrace(take_frame, &search);
    return search.call;
}

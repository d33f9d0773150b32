#define _GNU_SOURCE
#include "symbols.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "elf_file.h"

void *find_symbol(const char *name) {
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (symbol == NULL) dlerror();
    return symbol;
}

struct visit {
    const struct elf_file *file;
    /* What loading has added to the addresses within the file. */
    uintptr_t bias;
    function_visitor *visitor;
    void *state;
};

/* Returns whether the visitor has ended the visit. */
static bool visit_table(const struct visit *visit, const ElfW(Shdr) *table, const ElfW(Shdr) *names) {
    const ElfW(Sym) *symbols = elf_table(visit->file, table->sh_offset, table->sh_size);
    const char *text = elf_bytes(visit->file, names->sh_offset, names->sh_size);
    if (symbols == NULL || text == NULL || names->sh_size == 0 || text[names->sh_size - 1] != 0) return false;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const ElfW(Sym) *symbol = &symbols[i];
        bool is_defined = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF && symbol->st_name < names->sh_size;
        if (is_defined && visit->visitor(text + symbol->st_name, visit->bias + symbol->st_value, visit->state)) return true;
    }
    return false;
}

static void visit_tables(const struct visit *visit) {
    const ElfW(Ehdr) *header = (const void *)visit->file->bytes;
    const ElfW(Shdr) *sections = elf_table(visit->file, header->e_shoff, header->e_shnum * sizeof *sections);
    if (sections == NULL) return;
    for (size_t i = 0; i < header->e_shnum; i++) {
        bool is_table = (sections[i].sh_type == SHT_SYMTAB || sections[i].sh_type == SHT_DYNSYM) && sections[i].sh_link < header->e_shnum;
        if (is_table && visit_table(visit, &sections[i], &sections[sections[i].sh_link])) return;
    }
}

void visit_functions(const void *address, function_visitor *visitor, void *state) {
    Dl_info info;
    struct link_map *loaded;
    if (dladdr1(address != NULL ? address : (const void *)getauxval(AT_ENTRY), &info, (void **)&loaded, RTLD_DL_LINKMAP) == 0) return;
    struct elf_file file;
    if (!elf_open(&file, loaded->l_name[0] != 0 ? loaded->l_name : "/proc/self/exe")) return;
    visit_tables(&(struct visit){.file = &file, .bias = loaded->l_addr, .visitor = visitor, .state = state});
    elf_close(&file);
}

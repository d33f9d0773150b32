#define _GNU_SOURCE
#include "elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NATIVE_CLASS (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32)

static bool map_file(struct elf_file *file, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    struct stat status;
    bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    void *bytes = is_regular ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    close(descriptor);
    if (bytes == MAP_FAILED) return false;
    *file = (struct elf_file){.bytes = bytes, .size = (size_t)status.st_size, .device = status.st_dev, .inode = status.st_ino};
    return true;
}

const char *elf_bytes(const struct elf_file *file, size_t offset, size_t size) {
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

const void *elf_table(const struct elf_file *file, size_t offset, size_t size) {
    return offset % sizeof(void *) == 0 ? elf_bytes(file, offset, size) : NULL;
}

static bool find_segments(struct elf_file *file) {
    const ElfW(Ehdr) *header = elf_table(file, 0, sizeof *header);
    if (header == NULL || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != NATIVE_CLASS) return false;
    file->segment_count = header->e_phnum;
    file->segments = elf_table(file, header->e_phoff, file->segment_count * sizeof *file->segments);
    return file->segments != NULL;
}

static bool find_entries(struct elf_file *file) {
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfW(Phdr) *segment = &file->segments[i];
        if (segment->p_type != PT_DYNAMIC) continue;
        file->entries = elf_table(file, segment->p_offset, segment->p_filesz);
        file->entry_count = segment->p_filesz / sizeof *file->entries;
    }
    return file->entries != NULL;
}

static const ElfW(Dyn) *find_entry(const struct elf_file *file, long tag, size_t index) {
    size_t found = 0;
    for (size_t i = 0; i < file->entry_count && file->entries[i].d_tag != DT_NULL; i++) {
        if (file->entries[i].d_tag != tag) continue;
        if (found == index) return &file->entries[i];
        found++;
    }
    return NULL;
}

static bool find_strings(struct elf_file *file) {
    const ElfW(Dyn) *entry = find_entry(file, DT_STRTAB, 0);
    if (entry == NULL) return false;
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfW(Phdr) *segment = &file->segments[i];
        size_t within_segment = entry->d_un.d_ptr - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || within_segment >= segment->p_filesz) continue;
        file->strings = segment->p_offset + within_segment;
        return file->strings < file->size;
    }
    return false;
}

bool elf_open(struct elf_file *file, const char *path) {
    if (!map_file(file, path)) return false;
    bool is_valid = find_segments(file) && find_entries(file) && find_strings(file);
    if (!is_valid) elf_close(file);
    return is_valid;
}

void elf_close(struct elf_file *file) { munmap((void *)file->bytes, file->size); }

const char *elf_text(const struct elf_file *file, long tag, size_t index) {
    const ElfW(Dyn) *entry = find_entry(file, tag, index);
    size_t room = file->size - file->strings;
    if (entry == NULL || entry->d_un.d_val >= room) return NULL;
    const char *text = file->bytes + file->strings + entry->d_un.d_val;
    return memchr(text, 0, room - entry->d_un.d_val) != NULL ? text : NULL;
}

static const ElfW(Shdr) *find_section(const struct elf_file *file, const char *wanted) {
    const ElfW(Ehdr) *header = elf_table(file, 0, sizeof *header);
    const ElfW(Shdr) *sections = elf_table(file, header->e_shoff, header->e_shnum * sizeof *sections);
    if (sections == NULL || header->e_shstrndx >= header->e_shnum) return NULL;
    size_t size = strlen(wanted) + 1;
    for (size_t i = 0; i < header->e_shnum; i++) {
        const char *name = elf_bytes(file, sections[header->e_shstrndx].sh_offset + sections[i].sh_name, size);
        if (name != NULL && memcmp(name, wanted, size) == 0) return &sections[i];
    }
    return NULL;
}

bool elf_section_has(const struct elf_file *file, const char *section, const char *text) {
    const ElfW(Shdr) *found = find_section(file, section);
    const char *content = found != NULL ? elf_bytes(file, found->sh_offset, found->sh_size) : NULL;
    return content != NULL && memmem(content, found->sh_size, text, strlen(text)) != NULL;
}

size_t elf_code_size(const struct elf_file *file) {
    size_t size = 0;
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == PT_LOAD && (file->segments[i].p_flags & PF_X)) size += file->segments[i].p_filesz;
    return size;
}

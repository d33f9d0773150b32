/* Reads a shared library's file without loading it. Every read is checked against the file's size. */
#ifndef ALLCHECK_ELF_FILE_H
#define ALLCHECK_ELF_FILE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "../attributes.h"

struct elf_file {
    const char *bytes;
    size_t size;
    dev_t device;
    ino_t inode;
    const ElfW(Phdr) *segments;
    size_t segment_count;
    /* The entries of the dynamic section, and the offset of their strings in the file. */
    const ElfW(Dyn) *entries;
    size_t entry_count;
    size_t strings;
};

/* Returns false, with nothing to close, unless the path leads to a dynamically linked file of this process's word size. */
HIDDEN bool elf_open(struct elf_file *file, const char *path);
HIDDEN void elf_close(struct elf_file *file);

/* Returns NULL unless the bytes lie within the file. */
HIDDEN const char *elf_bytes(const struct elf_file *file, size_t offset, size_t size);
/* The same, for what must also be aligned. */
HIDDEN const void *elf_table(const struct elf_file *file, size_t offset, size_t size);

/* Returns the text of an entry such as DT_SONAME, or NULL. The index counts the entries with that tag. The text lasts until the file is closed. */
HIDDEN const char *elf_text(const struct elf_file *file, long tag, size_t index);

/* Whether the file has a section of that name, and the text somewhere in it. */
HIDDEN bool elf_section_has(const struct elf_file *file, const char *section, const char *text);

/* The number of bytes in the segments that may be executed. */
HIDDEN size_t elf_code_size(const struct elf_file *file);

#endif

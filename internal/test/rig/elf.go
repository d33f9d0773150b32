package rig

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// jumpBytes is the size of the jump that c/patch.c writes over a function.
const jumpBytes = 13

var isRuntimeName = regexp.MustCompile(`^cuda[A-Z]\w*$`).MatchString

// releaseHeader returns the text of release.h, which tells the rig's C what the real library exports and where to patch it.
func releaseHeader(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	functions, err := runtimeFunctions(file)
	if err != nil {
		return "", err
	}
	imports, err := importSlots(file)
	if err != nil {
		return "", err
	}
	exported, err := exportedFunctions(file)
	if err != nil {
		return "", err
	}

	var header strings.Builder
	fmt.Fprintf(&header, "#define REAL_LIBRARY %q\n#define REAL_LIBRARY_BYTES %d\n", path, info.Size())
	// CUDA 12 brought this function.
	isCUDA11 := !slices.ContainsFunc(functions, func(s elf.Symbol) bool { return s.Name == "cudaStreamGetId" })
	fmt.Fprintf(&header, "#define RUNTIME_IS_CUDA_11 %t\n", isCUDA11)

	header.WriteString("#define RUNTIME_FUNCTIONS")
	for _, function := range functions {
		fmt.Fprintf(&header, " \\\n    {%q, %#x},", function.Name, function.Value)
	}
	header.WriteString("\n#define IMPORT_SLOTS")
	for _, slot := range imports {
		fmt.Fprintf(&header, " \\\n    {%q, %#x},", slot.name, slot.offset)
	}
	header.WriteString("\n#define EXPORTED_FUNCTIONS(FUNCTION)")
	for _, name := range exported {
		fmt.Fprintf(&header, " \\\n    FUNCTION(%s)", name)
	}
	header.WriteString("\n")
	return header.String(), nil
}

func isDefinedFunction(symbol elf.Symbol) bool {
	return symbol.Section != elf.SHN_UNDEF && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC
}

// runtimeFunctions returns the functions of the CUDA runtime that is linked into the library.
func runtimeFunctions(file *elf.File) ([]elf.Symbol, error) {
	symbols, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf("the rig needs a library that is not stripped: %w", err)
	}
	var functions []elf.Symbol
	for _, symbol := range symbols {
		if !isDefinedFunction(symbol) || !isRuntimeName(symbol.Name) {
			continue
		}
		if symbol.Size < jumpBytes {
			return nil, fmt.Errorf("%s has %d bytes, and a jump needs %d", symbol.Name, symbol.Size, jumpBytes)
		}
		functions = append(functions, symbol)
	}
	if len(functions) == 0 {
		return nil, errors.New("the library has no CUDA runtime of its own")
	}
	return functions, nil
}

// exportedFunctions returns the names of the library's API, in order.
func exportedFunctions(file *elf.File) ([]string, error) {
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, symbol := range symbols {
		if isDefinedFunction(symbol) && strings.HasPrefix(symbol.Name, "nccl") {
			names = append(names, symbol.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// importSlot is a pointer through which the library calls a function of another library.
type importSlot struct {
	name   string
	offset uint64
}

// importSlots returns all such pointers, with their offsets from where the library is loaded.
func importSlots(file *elf.File) ([]importSlot, error) {
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	var slots []importSlot
	for _, section := range file.Sections {
		if section.Type != elf.SHT_RELA {
			continue
		}
		relocations := make([]elf.Rela64, section.Size/section.Entsize)
		if err := binary.Read(section.Open(), file.ByteOrder, relocations); err != nil {
			return nil, err
		}
		for _, relocation := range relocations {
			kind := elf.R_X86_64(elf.R_TYPE64(relocation.Info))
			if kind != elf.R_X86_64_GLOB_DAT && kind != elf.R_X86_64_JMP_SLOT {
				continue
			}
			// DynamicSymbols leaves out the null symbol, which is number 0.
			symbol := symbols[elf.R_SYM64(relocation.Info)-1]
			if symbol.Section == elf.SHN_UNDEF {
				slots = append(slots, importSlot{name: symbol.Name, offset: relocation.Off})
			}
		}
	}
	return slots, nil
}

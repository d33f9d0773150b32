package source

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
)

// module is what an executable or a shared library says of its own code. Either part may be missing.
type module struct {
	symbols []elf.Symbol
	debug   *dwarf.Data
}

type line struct {
	file   string
	number int
}

// readModule finds nothing in a file that has been replaced since the program loaded it.
func readModule(f file) *module {
	m := &module{}
	if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() || info.ModTime().UnixNano() != f.modified {
		return m
	}
	main, err := elf.Open(f.path)
	if err != nil {
		return m
	}
	defer main.Close()
	m.absorb(main)
	for _, path := range debugFiles(main, f.path) {
		if m.debug != nil {
			break
		}
		if separate, err := elf.Open(path); err == nil {
			if bytes.Equal(buildID(separate), buildID(main)) {
				m.absorb(separate)
			}
			_ = separate.Close()
		}
	}
	return m
}

func (m *module) absorb(f *elf.File) {
	all, _ := f.Symbols() // a stripped file lacks any of the three
	exported, _ := f.DynamicSymbols()
	m.symbols = slices.Concat(m.symbols, all, exported)
	m.debug, _ = f.DWARF()
}

func sectionData(f *elf.File, name string) []byte {
	if section := f.Section(name); section != nil {
		data, _ := section.Data()
		return data
	}
	return nil
}

func buildID(f *elf.File) []byte {
	const header = 16
	note := sectionData(f, ".note.gnu.build-id")
	return note[min(header, len(note)):]
}

// debugFiles lists where gdb would look for debug info that has been split off.
func debugFiles(f *elf.File, path string) []string {
	var paths []string
	if name, _, _ := bytes.Cut(sectionData(f, ".gnu_debuglink"), []byte{0}); len(name) > 0 {
		folder := filepath.Dir(path)
		paths = append(paths, filepath.Join(folder, string(name)), filepath.Join(folder, ".debug", string(name)))
	}
	if id := hex.EncodeToString(buildID(f)); len(id) > 2 {
		paths = append(paths, filepath.Join("/usr/lib/debug/.build-id", id[:2], id[2:]+".debug"))
	}
	return paths
}

func (m *module) symbol(address uint64) string {
	for _, s := range m.symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && address-s.Value < s.Size {
			return s.Name
		}
	}
	return ""
}

// lines returns the address's line, then the line of each inlined call that it lies within.
func (m *module) lines(address uint64) []line {
	if m.debug == nil {
		return nil
	}
	entries := m.debug.Reader()
	unit, err := entries.SeekPC(address)
	if err != nil {
		return nil
	}
	table, err := m.debug.LineReader(unit)
	if err != nil || table == nil {
		return nil
	}
	row, found := rowAt(table, address)
	if !found {
		return nil
	}
	return append([]line{{row.File.Name, row.Line}}, m.inlinedCalls(entries, table.Files(), address)...)
}

// rowAt does what LineReader.SeekPC does, but also where the table's sequences are not in order, as in optimized code.
func rowAt(table *dwarf.LineReader, address uint64) (dwarf.LineEntry, bool) {
	row, next := dwarf.LineEntry{EndSequence: true}, dwarf.LineEntry{}
	for ; table.Next(&next) == nil; row = next {
		if !row.EndSequence && row.Address <= address && address < next.Address {
			return row, row.File != nil && row.Line > 0
		}
	}
	return row, false
}

// inlinedCalls reads the rest of the unit.
func (m *module) inlinedCalls(entries *dwarf.Reader, files []*dwarf.LineFile, address uint64) []line {
	var calls []line
	for {
		entry, err := entries.Next()
		if err != nil || entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return calls
		}
		if entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := m.debug.Ranges(entry)
		index, _ := entry.Val(dwarf.AttrCallFile).(int64)
		number, _ := entry.Val(dwarf.AttrCallLine).(int64)
		within := slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
		if within && index >= 0 && index < int64(len(files)) && files[index] != nil {
			calls = slices.Insert(calls, 0, line{files[index].Name, int(number)})
		}
	}
}

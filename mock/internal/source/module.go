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

type sourceLine struct {
	file   string
	number int
}

// readModule finds nothing in a file that has been replaced since the program loaded it.
func readModule(version fileVersion) *module {
	m := &module{}
	if !version.isCurrent() {
		return m
	}
	loaded, err := elf.Open(version.path)
	if err != nil {
		return m
	}
	defer loaded.Close()
	m.add(loaded)
	for _, path := range debugFiles(loaded, version.path) {
		if m.debug == nil {
			m.addDebugFile(path, buildID(loaded))
		}
	}
	return m
}

func (v fileVersion) isCurrent() bool {
	info, err := os.Stat(v.path)
	return err == nil && info.Mode().IsRegular() && info.ModTime().UnixNano() == v.modified
}

// add takes the file's symbols and its debug info, as far as it has them.
func (m *module) add(f *elf.File) {
	all, _ := f.Symbols()
	exported, _ := f.DynamicSymbols()
	m.symbols = slices.Concat(m.symbols, all, exported)
	m.debug, _ = f.DWARF()
}

// addDebugFile passes over a file that is missing, or is of another build.
func (m *module) addDebugFile(path string, wantedID []byte) {
	separate, err := elf.Open(path)
	if err != nil {
		return
	}
	defer separate.Close()
	if bytes.Equal(buildID(separate), wantedID) {
		m.add(separate)
	}
}

func sectionData(f *elf.File, name string) []byte {
	if section := f.Section(name); section != nil {
		data, _ := section.Data()
		return data
	}
	return nil
}

func buildID(f *elf.File) []byte {
	const noteHeader = 16
	note := sectionData(f, ".note.gnu.build-id")
	return note[min(noteHeader, len(note)):]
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

// symbol returns the name of the function that holds the address, or "".
func (m *module) symbol(address uint64) string {
	for _, s := range m.symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && address >= s.Value && address-s.Value < s.Size {
			return s.Name
		}
	}
	return ""
}

// lines returns the address's line, then the line of each inlined call that it lies within.
func (m *module) lines(address uint64) []sourceLine {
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
	return append([]sourceLine{{file: row.File.Name, number: row.Line}}, m.inlinedCalls(entries, table.Files(), address)...)
}

// rowAt does what LineReader.SeekPC does, but also where the table's sequences are not in order, as in optimized code.
func rowAt(table *dwarf.LineReader, address uint64) (dwarf.LineEntry, bool) {
	row := dwarf.LineEntry{EndSequence: true}
	var next dwarf.LineEntry
	for table.Next(&next) == nil {
		if !row.EndSequence && row.Address <= address && address < next.Address {
			return row, row.File != nil && row.Line > 0
		}
		row = next
	}
	return row, false
}

// inlinedCalls reads the rest of the unit, and returns the inlined calls that the address lies within, innermost first.
func (m *module) inlinedCalls(entries *dwarf.Reader, files []*dwarf.LineFile, address uint64) []sourceLine {
	var calls []sourceLine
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
			calls = slices.Insert(calls, 0, sourceLine{file: files[index].Name, number: int(number)})
		}
	}
}

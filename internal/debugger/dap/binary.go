package dap

import (
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A binary is what a program's debug information says of it. lldb-dap has no request for this.
type binary struct {
	files []string
	rust  bool
}

func debugInfo(program string) (*dwarf.Data, error) {
	if f, err := elf.Open(program); err == nil {
		defer f.Close()
		return f.DWARF()
	}
	if f, err := pe.Open(program); err == nil {
		defer f.Close()
		return f.DWARF()
	}
	f, err := macho.Open(filepath.Join(program+".dSYM", "Contents", "Resources", "DWARF", filepath.Base(program)))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.DWARF()
}

// readBinary gives what can be read, which is nothing where the symbols are kept elsewhere.
func readBinary(program string) (b binary) {
	const rustLanguage = 0x1c
	data, err := debugInfo(program)
	if err != nil {
		return b
	}
	files := map[string]bool{}
	for units := data.Reader(); ; units.SkipChildren() {
		unit, err := units.Next()
		if unit == nil || err != nil {
			break
		}
		language, _ := unit.Val(dwarf.AttrLanguage).(int64)
		b.rust = b.rust || language == rustLanguage
		dir, _ := unit.Val(dwarf.AttrCompDir).(string)
		lines, err := data.LineReader(unit)
		if lines == nil || err != nil {
			continue
		}
		for _, file := range lines.Files() {
			switch {
			case file == nil || strings.HasPrefix(file.Name, "/rustc/"):
			case filepath.IsAbs(file.Name):
				files[filepath.Clean(file.Name)] = true
			case filepath.IsAbs(dir):
				files[filepath.Join(dir, file.Name)] = true
			}
		}
	}
	b.files = slices.Sorted(maps.Keys(files))
	return b
}

// functionEntry is 0 unless the program is an ELF file that loads at a fixed address, as Go's do on Linux.
func functionEntry(program, function string) uint64 {
	f, err := elf.Open(program)
	if err != nil {
		return 0
	}
	defer f.Close()
	symbols, _ := f.Symbols() // a stripped program has none
	for _, symbol := range symbols {
		if f.Type == elf.ET_EXEC && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && (symbol.Name == function || symbol.Name == "main."+function) {
			return symbol.Value
		}
	}
	return 0
}

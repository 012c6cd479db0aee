package inspector

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
)

const maxSegments = 4 << 20

var errMappings = errors.New("its mappings are malformed or too many; build it again")

// A sourceMap leads from a script to the files that it was compiled from, and back.
type sourceMap struct {
	files    []string  // empty for a source that is no file
	segments []segment // in the script's order
}

// A segment says where the code from one position on comes from. All count from 0.
type segment struct {
	line, column     int32
	file, sourceLine int32 // file is -1 for code that comes from nowhere
}

func (s segment) compare(to segment) int {
	return cmp.Or(cmp.Compare(s.line, to.line), cmp.Compare(s.column, to.column))
}

// parseSourceMap calls resolve to turn each source's name into a file.
func parseSourceMap(data []byte, resolve func(name string) string) (*sourceMap, error) {
	var document struct {
		Root     string   `json:"sourceRoot"`
		Sources  []string `json:"sources"`
		Mappings string   `json:"mappings"`
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, errors.New("it is not JSON; build it again")
	}
	if document.Mappings == "" {
		return nil, errors.New("it has no mappings, or is made of sections; build a plain one")
	}
	m := &sourceMap{}
	for _, name := range document.Sources {
		if document.Root != "" && filePath(name) == "" {
			name = strings.TrimSuffix(document.Root, "/") + "/" + name
		}
		m.files = append(m.files, resolve(name))
	}
	var line int32
	var sums [5]int32 // column, file, source line, source column, name
	for group := range strings.SplitSeq(document.Mappings, ";") {
		sums[0] = 0
		for field := range strings.FieldsFuncSeq(group, func(r rune) bool { return r == ',' }) {
			n := addDeltas(&sums, field)
			s := segment{line, sums[0], sums[1], sums[2]}
			if n == 1 {
				s.file = -1
			} else if n < 4 || int(s.file) >= len(m.files) {
				return nil, errMappings
			}
			if m.segments = append(m.segments, s); len(m.segments) > maxSegments {
				return nil, errMappings
			}
		}
		line++
	}
	slices.SortStableFunc(m.segments, segment.compare)
	return m, nil
}

// addDeltas adds a field's base-64 variable-length numbers to sums. It returns their count, or 0 for a bad field.
func addDeltas(sums *[5]int32, field string) (n int) {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	const more = 32
	var value int64
	shift := 0
	for i := range len(field) {
		digit := strings.IndexByte(digits, field[i])
		if digit < 0 || shift > 30 || n == len(sums) {
			return 0
		}
		value |= int64(digit%more) << shift
		if shift += 5; digit >= more {
			continue
		}
		delta := value >> 1
		if value&1 != 0 {
			delta = -delta
		}
		sum := int64(sums[n]) + delta
		if sum < 0 || sum >= math.MaxInt32 {
			return 0
		}
		sums[n] = int32(sum)
		n, value, shift = n+1, 0, 0
	}
	if shift != 0 {
		return 0
	}
	return n
}

func (m *sourceMap) names(file string) bool { return slices.Contains(m.files, file) }

func (m *sourceMap) original(at position) (sourceLine, bool) {
	wanted := segment{line: int32(at.Line), column: int32(at.Column)}
	i, exact := slices.BinarySearchFunc(m.segments, wanted, segment.compare)
	if !exact && i > 0 && m.segments[i-1].line == wanted.line {
		i--
	}
	if i == len(m.segments) {
		return sourceLine{}, false
	}
	s := m.segments[i]
	if s.line != wanted.line || s.file < 0 || m.files[s.file] == "" {
		return sourceLine{}, false
	}
	return sourceLine{m.files[s.file], int(s.sourceLine) + 1}, true
}

// generated returns where the code of a line begins, or of the next line that has some.
func (m *sourceMap) generated(of sourceLine) (at position, found bool) {
	var best segment
	for _, s := range m.segments {
		if s.file >= 0 && int(s.sourceLine) >= of.line-1 && (!found || s.sourceLine < best.sourceLine) && m.files[s.file] == of.file {
			best, found = s, true
		}
	}
	return position{int(best.line), int(best.column)}, found
}
